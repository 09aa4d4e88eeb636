-- Each process's first opening for reading, in each step, of the chosen files.
WITH opens AS (
    SELECT event_id, ts, process_id, name AS path FROM evidence_events JOIN evidence_targets USING (target_id)
    WHERE kind = 'open' AND access IN ('r', 'rw') AND error IS NULL AND type = 'file' AND $chosen
)
SELECT min(event_id) AS event_id, min(ts) AS ts, process_id, step_id, path
FROM $with_steps(opens)
GROUP BY ALL
ORDER BY event_id
