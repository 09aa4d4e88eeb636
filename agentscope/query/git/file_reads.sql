WITH chosen AS (
    SELECT target_id, name AS path FROM evidence_targets WHERE type = 'file' AND regexp_matches(name, $pattern)
), used AS (
    FROM evidence_events JOIN chosen USING (target_id) WHERE error IS NULL
)
SELECT min(event_id) AS event_id, min(ts) AS ts, process_id, step_id, path
FROM $with_steps(used)
WHERE (kind = 'read' OR (kind = 'open' AND access = 'r'))
  AND path NOT IN (SELECT path FROM used WHERE kind = 'create')
GROUP BY ALL
ORDER BY event_id
LIMIT 1000
