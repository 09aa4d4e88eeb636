-- Events before they are ordered, as numbers only. Times are nanoseconds, and `process` is a serial.
CREATE TEMP TABLE staged (
    ts BIGINT, process BIGINT, kind UTINYINT, target_id INTEGER, second_id INTEGER, error USMALLINT,
    size BIGINT, access UTINYINT, detail_id INTEGER, duration_us INTEGER, ticket BIGINT, source UTINYINT
);
CREATE TEMP TABLE totals (ticket BIGINT, size BIGINT, last_ts BIGINT);
CREATE TEMP TABLE details (detail_id INTEGER, detail VARCHAR);
CREATE TEMP TABLE peers (target_id INTEGER, address VARCHAR, port INTEGER, local_port INTEGER);
CREATE TEMP TABLE serials (process BIGINT, process_id INTEGER, pid INTEGER, container_id VARCHAR, sets_up BOOLEAN);
CREATE TEMP TABLE paired_pipes (inode UBIGINT, name VARCHAR);
CREATE TEMP TABLE path_filters (pattern VARCHAR, excludes BOOLEAN);
CREATE TEMP TABLE host_names (
    ts BIGINT, process_id INTEGER, host VARCHAR, source VARCHAR, address VARCHAR, inode UBIGINT, port INTEGER
);
CREATE TEMP TABLE settled (row BIGINT, ts BIGINT, error USMALLINT);
CREATE TEMP TABLE mounted_targets (container_id VARCHAR, target_id INTEGER, host_id INTEGER);
CREATE TEMP TABLE host_targets (host_id INTEGER, target_id INTEGER, outer_folder VARCHAR, inner_folder VARCHAR);
-- What each block of stored events holds, so that totals are added up again only for the blocks that change.
-- A target is listed only in the block that first uses it.
CREATE TEMP TABLE block_targets (block BIGINT, target_id INTEGER);
CREATE TEMP TABLE block_processes (
    block BIGINT, process_id INTEGER, bytes_read BIGINT, bytes_written BIGINT, start_event_id BIGINT, exit_event_id BIGINT
);
CREATE TEMP TABLE action_events AS FROM evidence_events;
CREATE TEMP TABLE process_drafts AS FROM evidence_processes;
CREATE TEMP TABLE target_drafts (
    target_id INTEGER, name VARCHAR, raw_name VARCHAR, type VARCHAR, approximate BOOLEAN,
    device UBIGINT, inode UBIGINT, generation UINTEGER, inside_name VARCHAR
);
