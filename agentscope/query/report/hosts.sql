-- Each peer on the network that was reached or tried.
WITH reached AS (
    SELECT *, peer AS name,
           host_source IS DISTINCT FROM 'proxy'
               AND regexp_matches(address, '^(::ffff:)?127\.|^::1$|^0\.0\.0\.0$|^::$') AS loopback
    FROM $peer_connections WHERE is_contact
), labelled AS (
    SELECT *, peer_port IS NOT DISTINCT FROM 53 AS dns,
           EXISTS (FROM {model_calls} m WHERE m.host = name AND coalesce(m.port = peer_port, true)) AS model
    FROM reached
)
SELECT name, model, loopback, dns, list(DISTINCT peer_port ORDER BY peer_port)[:8] AS ports,
       count(*) AS connections, count(error) AS failed,
       coalesce(sum(bytes_sent), 0)::BIGINT AS bytes_sent,
       coalesce(sum(bytes_received), 0)::BIGINT AS bytes_received,
       min(event_id) AS event_id, arg_min(step_id, event_id) AS step_id
FROM labelled
-- On loopback only the port tells one service from another.
GROUP BY name, model, loopback, dns, if(loopback, peer_port, NULL)
