-- The workspace's files, and the environments in /proc, that each of $processes read in each step.
WITH own AS (
    FROM evidence_events JOIN evidence_targets USING (target_id)
    WHERE process_id IN (SELECT unnest($processes::INTEGER[]))
), reads AS (
    SELECT event_id, ts, process_id, bytes, name AS path FROM own
    WHERE kind = 'read' AND bytes > 0 AND regexp_full_match(name, $wanted) AND NOT regexp_matches(name, $unwanted)
), made AS (
    SELECT name AS path, min(event_id) AS made_at
    FROM $actions JOIN evidence_targets USING (target_id) WHERE kind = 'create' AND error IS NULL GROUP BY path
), imported AS (
    -- Python looks for a module's compiled form before it reads the source.
    SELECT DISTINCT process_id, regexp_replace(name, '__pycache__/([^/.]*)\.[^/]*$', '\1.py') AS path
    FROM own WHERE contains(name, '/__pycache__/') AND (kind = 'open' AND error = 'ENOENT' OR kind = 'rename')
)
SELECT process_id, step_id, path, min(event_id) AS event_id, min(ts) AS ts, sum(bytes)::BIGINT AS bytes,
       (min(made_at) < min(event_id)) IS TRUE AS is_new
FROM $with_steps(reads) LEFT JOIN made USING (path)
ANTI JOIN imported USING (process_id, path)
GROUP BY process_id, step_id, path
ORDER BY event_id
