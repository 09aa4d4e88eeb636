-- How many paths a step changed, and how many connections it made.
SELECT count(DISTINCT name) FILTER (kind <> 'connect' AND type IN ('file', 'directory', 'other')),
       count(*) FILTER (kind = 'connect')
FROM derived_events JOIN evidence_targets USING (target_id)
WHERE step_id = $step_id AND error IS NULL
  AND kind IN ('create', 'truncate', 'write', 'map_write', 'delete', 'rename', 'mkdir', 'rmdir', 'connect')
