-- The workspace's files, and the environments in /proc, that each process read in each step.
WITH chosen AS (
    SELECT target_id, name AS path FROM evidence_targets
    WHERE regexp_full_match(name, $wanted) AND NOT regexp_matches(name, $unwanted)
), made AS (
    SELECT path, min(event_id) AS made_at
    FROM evidence_events JOIN chosen USING (target_id) WHERE kind = 'create' AND error IS NULL GROUP BY path
), imported AS (
    -- Python looks for a module's compiled form before it reads the source.
    SELECT DISTINCT process_id, regexp_replace(name, '__pycache__/([^/.]*)\.[^/]*$', '\1.py') AS path
    FROM evidence_events JOIN (FROM evidence_targets WHERE contains(name, '/__pycache__/')) USING (target_id)
    WHERE kind = 'open' AND error = 'ENOENT' OR kind = 'rename'
)
SELECT process_id, step_id, path, min(event_id) AS event_id, min(ts) AS ts, sum(bytes)::BIGINT AS bytes,
       (min(made_at) < min(event_id)) IS TRUE AS is_new
FROM derived_events JOIN chosen USING (target_id) LEFT JOIN made USING (path)
ANTI JOIN imported USING (process_id, path)
WHERE kind = 'read' AND bytes > 0
GROUP BY process_id, step_id, path
ORDER BY event_id
