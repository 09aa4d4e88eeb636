-- Each process with the first files that it changed and the first peers that it connected to.
WITH touched AS (
    SELECT process_id, if(kind = 'rename', second_id, target_id) AS target_id, min(event_id) AS first_id
    FROM evidence_events
    WHERE kind IN ('create', 'truncate', 'write', 'map_write', 'delete', 'rename') AND error IS NULL
    GROUP BY ALL
), changed AS (
    SELECT process_id, min_by(name, first_id, 20) AS files_changed
    FROM touched JOIN evidence_targets USING (target_id) WHERE type = 'file' GROUP BY ALL
), peers AS (
    SELECT process_id, concat_ws(':', coalesce(host, address), coalesce(proxied_port, port)) AS peer,
           min(event_id) AS first_id
    FROM connections WHERE direction = 'out' AND protocol IN ('tcp', 'udp') GROUP BY ALL
), reached AS (
    SELECT process_id, min_by(peer, first_id, 20) AS connections FROM peers GROUP BY ALL
)
SELECT p.process_id, p.parent_id, p.step_id, p.pid, p.exe, p.argv, p.cwd, p.started_at, p.ended_at,
       p.exit_code, p.signal, p.cpu_ms, p.attribution, files_changed, connections,
       parent.process_id IS NOT NULL AND parent.step_id IS NOT DISTINCT FROM p.step_id AS continues_parent
FROM processes p
LEFT JOIN processes parent ON parent.process_id = p.parent_id
LEFT JOIN changed ON changed.process_id = p.process_id
LEFT JOIN reached ON reached.process_id = p.process_id
ORDER BY p.process_id
