INSERT INTO evidence_connections
WITH used AS (
    SELECT target_id, min(event_id) AS event_id, min(ts) AS ts,
           max(ts + to_microseconds(coalesce(duration_us, 0))) AS ended_at,
           arg_min(process_id, event_id) AS process_id,
           if(arg_min(kind, event_id) IN ('accept', 'receive'), 'in', 'out') AS direction,
           coalesce(sum(bytes) FILTER (kind = 'send'), 0) AS bytes_sent,
           coalesce(sum(bytes) FILTER (kind = 'receive'), 0) AS bytes_received,
           arg_max_null(error, event_id) FILTER (kind = 'connect') AS error
    FROM action_events
    WHERE kind IN ('connect', 'accept', 'send', 'receive')
    GROUP BY target_id
), connection AS (
    SELECT used.*, t.type, t.inode, peers.* EXCLUDE (target_id), epoch_ns(ts) + 999 AS ns
    FROM used JOIN evidence_targets t USING (target_id) JOIN peers USING (target_id)
), sent_name AS (
    -- The host in a proxy request outranks any name sent later through the tunnel.
    SELECT DISTINCT ON (inode) * FROM host_names WHERE inode IS NOT NULL
    ORDER BY inode, source <> 'proxy', ts, host
), looked_up AS (
    FROM host_names WHERE address IS NOT NULL
)
SELECT c.target_id, c.event_id, c.ts, c.ended_at, c.process_id, c.type, c.direction, c.address, c.port,
       c.local_port, coalesce(sent.host, own.host, anyones.host), coalesce(sent.source, anyones.source),
       if(sent.source = 'proxy', sent.port, NULL), c.bytes_sent, c.bytes_received, c.error
FROM connection c
LEFT JOIN sent_name sent ON sent.inode = c.inode
-- Many names can share an address, so the process's own look-up comes first.
ASOF LEFT JOIN looked_up own ON own.address = c.address AND own.process_id = c.process_id AND own.ts <= c.ns
ASOF LEFT JOIN looked_up anyones ON anyones.address = c.address AND anyones.ts <= c.ns
ORDER BY c.event_id;
