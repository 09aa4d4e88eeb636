-- A page of events with their names. The page is picked first, so that the joins see only its few rows.
(
    WITH page AS MATERIALIZED (FROM derived_events WHERE $condition ORDER BY event_id $limit),
    names AS MATERIALIZED (
        SELECT target_id, name, type, approximate FROM evidence_targets
        WHERE target_id IN (SELECT unnest([target_id, second_id]) FROM page)
    )
    SELECT event_id, ts, process_id, pid, step_id, kind, error, bytes, access, detail, rank, host,
           target.name, target.type, target.approximate IS TRUE AS approximate, second.name AS new_name,
           coalesce(argv[1], exe, '') AS program, if(kind = 'exec' AND error IS NULL, argv[:50], NULL) AS argv
    FROM page
    LEFT JOIN names AS target USING (target_id)
    LEFT JOIN names AS second ON second.target_id = second_id
    LEFT JOIN (SELECT event_id, rank FROM cited_events) USING (event_id)
    LEFT JOIN (
        SELECT process_id, argv, exe FROM evidence_processes WHERE process_id IN (SELECT process_id FROM page)
    ) USING (process_id)
    LEFT JOIN (
        SELECT target_id AS socket, min(host) AS host FROM evidence_connections
        WHERE target_id IN (SELECT target_id FROM page) GROUP BY socket
    ) ON socket = page.target_id
) ORDER BY event_id
