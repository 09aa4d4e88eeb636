-- Opens for reading of $targets, which are the rows of secret_targets.sql.
WITH matched AS (
    SELECT unnest(from_json($targets, '[{"target_id": "INTEGER", "name": "VARCHAR", "secret": "VARCHAR",
        "since": "BIGINT", "is_surveyed": "BOOLEAN", "is_made": "BOOLEAN"}]'), recursive := true)
), opens AS (
    SELECT DISTINCT ON (event_id) event_id, ts, process_id, name, secret, is_made AND NOT is_surveyed AS is_new
    FROM evidence_events JOIN matched USING (target_id)
    WHERE kind = 'open' AND error IS NULL AND access IN ('r', 'rw') AND event_id > since
    ORDER BY event_id, NOT is_surveyed, secret <> name, secret
)
SELECT process_id, step_id, secret AS path, name AS opened_as, min(event_id) AS event_id, min(ts) AS ts,
       count(*) AS opens, is_new
FROM $with_steps(opens)
GROUP BY ALL
ORDER BY event_id
