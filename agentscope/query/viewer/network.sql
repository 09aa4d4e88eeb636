-- A row for each peer, followed by one for each process that talked to it. Flagged peers come first.
(
    WITH ranks AS (
        SELECT target_id, max(rank) AS rank FROM cited_events GROUP BY target_id
    ), chosen AS (
        SELECT * REPLACE (coalesce(peer, '') AS peer, coalesce(peer_port, 0) AS peer_port)
        FROM (FROM $peer_connections WHERE $condition) LEFT JOIN ranks USING (target_id)
    ), grouped AS (
        SELECT peer, peer_port, protocol, direction, process_id, grouping(process_id) = 1 AS is_peer,
               count(*) AS connections, count(error) AS failed, min(error) AS error, max(rank) AS rank,
               sum(bytes_sent)::BIGINT AS sent, sum(bytes_received)::BIGINT AS received,
               coalesce(min(event_id) FILTER (rank > 0), min(event_id)) AS event_id, min(address) AS address,
               bool_or(host_source = 'proxy') IS TRUE AS proxied
        FROM chosen GROUP BY peer, peer_port, protocol, direction, ROLLUP (process_id)
    )
    SELECT grouped.*, pid, coalesce(argv[1], exe, '') AS program,
           peer IN (SELECT host FROM $model_calls WHERE coalesce(port = peer_port, true)) IS TRUE AS model,
           row_number() OVER (ORDER BY peer_rank DESC NULLS LAST, first_event, peer, NOT is_peer, event_id) - 1 AS position
    FROM (
        SELECT *, max(rank) OVER same_peer AS peer_rank, min(event_id) OVER same_peer AS first_event
        FROM grouped WINDOW same_peer AS (PARTITION BY peer, peer_port, protocol, direction)
    ) AS grouped
    LEFT JOIN evidence_processes USING (process_id)
)
