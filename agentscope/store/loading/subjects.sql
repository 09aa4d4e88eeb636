-- Only the targets in use, so that a filter leaves no trace of the paths that it dropped.
INSERT INTO evidence_targets
SELECT target_id, coalesce(pair.name, t.name), from_hex(raw_name), type, approximate,
       nullif(device, 0), nullif(t.inode, 0), generation, inside_name
FROM target_drafts t
LEFT JOIN paired_pipes pair ON pair.inode = t.inode AND t.type = 'pipe' AND t.device = 0
WHERE target_id = 0 OR target_id IN (SELECT target_id FROM block_targets)
ORDER BY target_id;

INSERT INTO evidence_processes
WITH seen AS (
    SELECT process_id, sum(bytes_read) AS bytes_read, sum(bytes_written) AS bytes_written,
           max(start_event_id) AS start_event_id, min(exit_event_id) AS exit_event_id
    FROM block_processes GROUP BY process_id
)
SELECT p.* REPLACE (
    coalesce(seen.bytes_read, 0) AS bytes_read, coalesce(seen.bytes_written, 0) AS bytes_written,
    seen.start_event_id AS start_event_id, seen.exit_event_id AS exit_event_id
)
FROM process_drafts p LEFT JOIN seen USING (process_id)
ORDER BY process_id;
