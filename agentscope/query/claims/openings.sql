-- Who opened the chosen paths, or made them as folders.
WITH chosen AS (
    FROM evidence_events JOIN evidence_targets USING (target_id)
    WHERE error IS NULL AND (kind = 'mkdir' OR (kind = 'open' AND access IN ('r', 'rw')))
      AND regexp_full_match(name, $wanted)
)
SELECT name AS path, process_id, step_id, kind = 'mkdir' AS made, min(event_id) AS event_id, min(ts) AS ts
FROM $with_steps(chosen)
GROUP BY ALL
ORDER BY event_id
