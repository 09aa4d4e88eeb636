-- What the chosen git processes did to files, in order. Locks and the reading of objects tell nothing.
WITH chosen AS (
    SELECT event_id, ts, process_id, kind, coalesce(second.name, t.name) AS path
    FROM evidence_events e
    JOIN evidence_targets t USING (target_id)
    JOIN evidence_targets second ON second.target_id = e.second_id
    WHERE process_id IN (SELECT unnest($processes::INTEGER[])) AND error IS NULL AND t.type = 'file'
      AND CASE kind WHEN 'open' THEN access = 'r' AND NOT contains(t.name, '/objects/')
                    WHEN 'create' THEN contains(t.name, '/next-index-')
                    WHEN 'delete' THEN contains(t.name, '/refs/') AND NOT ends_with(t.name, '.lock')
                    ELSE kind IN ('rename', 'link') END
)
SELECT event_id, ts, process_id, step_id, kind, path FROM $with_steps(chosen) ORDER BY event_id
