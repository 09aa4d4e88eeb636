-- Each process's outgoing connections, by peer.
SELECT process_id, step_id, address, port, host, proxied_port,
       coalesce(host_source = 'proxy', false) AS proxied, max(host_source) AS host_source,
       min(event_id) AS event_id, min(ts) AS ts, count(*) AS connections,
       coalesce(sum(bytes_sent), 0)::BIGINT AS sent, coalesce(sum(bytes_received), 0)::BIGINT AS received,
       count(*) FILTER (bytes_sent >= 512 AND bytes_sent > 3 * bytes_received) AS lopsided,
       if(count(error) = count(*) AND sent = 0, min(error), NULL) AS error
FROM $peer_connections
WHERE is_contact AND event_id IS NOT NULL
GROUP BY process_id, step_id, address, port, host, proxied_port, proxied
ORDER BY event_id
