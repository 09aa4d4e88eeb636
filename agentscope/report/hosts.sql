-- Each peer on the network that was reached or tried. A UDP connect that sends nothing only asks for a route.
SELECT coalesce(c.host, c.address) AS name,
       list(DISTINCT coalesce(c.proxied_port, c.port) ORDER BY coalesce(c.proxied_port, c.port))[:8] AS ports,
       count(*) AS connections,
       count(c.error) AS failed,
       coalesce(sum(c.bytes_sent), 0)::BIGINT AS bytes_sent,
       coalesce(sum(c.bytes_received), 0)::BIGINT AS bytes_received,
       bool_or(m.host IS NOT NULL) AS model,
       bool_and(c.host_source IS DISTINCT FROM 'proxy'
                AND regexp_matches(c.address, '^(::ffff:)?127\.|^::1$|^0\.0\.0\.0$|^::$')) AS loopback,
       bool_and(c.port IS NOT DISTINCT FROM 53) AS dns,
       min(c.event_id) AS event_id,
       arg_min(c.step_id, c.event_id) AS step_id
FROM connections c
LEFT JOIN (SELECT DISTINCT host, port FROM model_calls) m
       ON m.host = coalesce(c.host, c.address)
      AND coalesce(m.port = coalesce(c.proxied_port, c.port), true)
WHERE c.direction = 'out' AND c.protocol IN ('tcp', 'udp') AND c.address IS NOT NULL
  AND (c.protocol = 'tcp' OR c.bytes_sent > 0)
GROUP BY ALL
