-- Events of these kinds on these targets, whether or not they succeeded.
SELECT process_id, step_id, kind, target, detail, error, min(event_id) AS event_id, min(ts) AS ts
FROM events
WHERE list_contains($kinds, kind) AND list_contains($targets, target)
GROUP BY ALL
ORDER BY event_id
