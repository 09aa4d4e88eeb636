-- A non-blocking connect takes the outcome that was reported later, or succeeds if bytes then flowed.
UPDATE staged SET error = settled.error
FROM (
    WITH by_socket AS (
        SELECT s.rowid AS row, s.ts, s.kind, s.error, t.inode
        FROM staged s JOIN target_drafts t USING (target_id)
        WHERE s.kind IN ($connect, $connect_result, $send, $receive)
    )
    SELECT attempt.row, outcome.error
    FROM (FROM by_socket WHERE kind = $connect AND error = $in_progress) attempt
    ASOF JOIN (FROM by_socket WHERE kind <> $connect) outcome
        ON outcome.inode = attempt.inode AND outcome.ts >= attempt.ts
) settled
WHERE staged.rowid = settled.row;

-- A pattern counts as a plain path too, since folders can have brackets in their names.
CREATE TEMP TABLE filtered_out AS
SELECT target_id
FROM (
    SELECT target_id, excludes, rtrim(pattern, '/') || '/' AS folder,
           starts_with(name || '/', folder) OR name || '/' GLOB folder || '*' AS matches
    FROM target_drafts, path_filters
    WHERE type IN ('file', 'directory', 'device')
)
GROUP BY target_id
HAVING bool_or(excludes AND matches) OR NOT bool_or(matches) FILTER (NOT excludes);

INSERT INTO evidence_events
WITH ordered AS (
    SELECT s.ts, p.process_id, p.pid, s.kind, s.target_id, s.second_id, s.error,
           s.size + coalesce(total.size, 0) AS size, s.access, s.detail_id,
           greatest((total.last_ts - s.ts) // 1000, s.duration_us) AS duration_us
    FROM staged s
    JOIN serials p USING (process)
    LEFT JOIN totals total USING (ticket)
    WHERE s.kind IN ($kept_kinds)
      AND (NOT p.sets_up OR s.kind IN ($fork, $exec, $exit) AND s.error = 0)
      AND (s.kind IN ($unfiltered_kinds) OR s.target_id NOT IN (FROM filtered_out)
           OR s.second_id <> 0 AND s.second_id NOT IN (FROM filtered_out))
    ORDER BY s.ts, s.rowid
)
SELECT row_number() OVER (), make_timestamp(ts // 1000), process_id, pid, $kind_names[kind + 1],
       target_id, second_id, if(error = 0, NULL, coalesce($error_names[error], 'E' || error)),
       nullif(size, -1), ['r', 'w', 'rw'][access],
       if(detail_id = 0, NULL, (SELECT list(detail ORDER BY detail_id) FROM details)[detail_id]),
       nullif(duration_us, 0)
FROM ordered;

-- Only the targets in use, so that a filter leaves no trace of the paths that it dropped.
INSERT INTO evidence_targets
SELECT target_id, coalesce(pair.name, t.name), from_hex(raw_name), type, approximate,
       nullif(device, 0), nullif(t.inode, 0), generation, inside_name
FROM target_drafts t
LEFT JOIN paired_pipes pair ON pair.inode = t.inode AND t.type = 'pipe' AND t.device = 0
WHERE target_id = 0
   OR target_id IN (SELECT target_id FROM evidence_events UNION SELECT second_id FROM evidence_events)
ORDER BY target_id;

INSERT INTO evidence_processes
WITH seen AS (
    SELECT process_id,
           coalesce(sum(bytes) FILTER (kind = 'read' AND type = 'file'), 0) AS bytes_read,
           coalesce(sum(bytes) FILTER (kind = 'write' AND type = 'file'), 0) AS bytes_written,
           max(event_id) FILTER (kind IN ('fork', 'exec') AND error IS NULL) AS start_event_id,
           min(event_id) FILTER (kind = 'exit') AS exit_event_id
    FROM evidence_events JOIN evidence_targets USING (target_id)
    WHERE kind IN ('read', 'write', 'fork', 'exec', 'exit')
    GROUP BY process_id
)
SELECT p.* REPLACE (
    coalesce(seen.bytes_read, 0) AS bytes_read, coalesce(seen.bytes_written, 0) AS bytes_written,
    seen.start_event_id AS start_event_id, seen.exit_event_id AS exit_event_id
)
FROM process_drafts p LEFT JOIN seen USING (process_id)
ORDER BY process_id;
