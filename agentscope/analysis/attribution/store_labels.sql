-- Each label comes once, with all the processes that have it.
INSERT INTO derived_process_links
SELECT unnest(process_ids) AS process_id, step_id, attribution, method, confidence
FROM (
    SELECT unnest(from_json($labels, '[{
        "process_ids": ["INTEGER"], "step_id": "INTEGER", "attribution": "VARCHAR", "method": "VARCHAR",
        "confidence": "DOUBLE"
    }]'), max_depth := 2)
)
ORDER BY process_id
