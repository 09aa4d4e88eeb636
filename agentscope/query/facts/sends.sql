-- What these processes sent, each from its own time on. The sender need not be the one that connected.
WITH senders AS (SELECT unnest($processes::INTEGER[]) AS process_id, unnest($since::TIMESTAMP[]) AS since)
SELECT e.process_id, e.step_id, address, port, host, proxied_port,
       coalesce(host_source = 'proxy', false) AS proxied, max(host_source) AS host_source,
       min(e.event_id) AS event_id, min(e.ts) AS ts, count(DISTINCT target_id) AS connections,
       sum(e.bytes)::BIGINT AS sent
FROM $actions e
JOIN senders USING (process_id)
JOIN (SELECT DISTINCT ON (target_id) * FROM evidence_connections) c USING (target_id)
WHERE e.kind = 'send' AND e.bytes > 0 AND protocol IN ('tcp', 'udp') AND address IS NOT NULL
  AND e.ts + to_microseconds(coalesce(e.duration_us, 0)) >= since
GROUP BY e.process_id, e.step_id, address, port, host, proxied_port, proxied
ORDER BY event_id
