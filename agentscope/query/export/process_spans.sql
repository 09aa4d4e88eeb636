-- Each process with the first files that it changed and the first peers that it connected to.
WITH paths AS (
    SELECT process_id, path, min(event_id) AS first_id FROM $unlinked_file_changes WHERE type = 'file' GROUP BY ALL
), changed AS (
    SELECT process_id, min_by(path, (first_id, path), 20) AS files_changed FROM paths GROUP BY ALL
), peers AS (
    SELECT process_id, concat_ws(':', peer, peer_port) AS endpoint, min(event_id) AS first_id
    FROM $peer_connections WHERE is_contact GROUP BY ALL
), reached AS (
    SELECT process_id, min_by(endpoint, first_id, 20) AS connections FROM peers GROUP BY ALL
)
SELECT p.process_id, p.parent_id, p.step_id, p.pid, p.exe, p.argv, p.cwd, p.started_at, p.ended_at,
       p.exit_code, p.signal, p.cpu_ms, p.attribution, files_changed, connections,
       parent.process_id IS NOT NULL AND parent.step_id IS NOT DISTINCT FROM p.step_id AS continues_parent
FROM processes p
LEFT JOIN processes parent ON parent.process_id = p.parent_id
LEFT JOIN changed ON changed.process_id = p.process_id
LEFT JOIN reached ON reached.process_id = p.process_id
ORDER BY p.process_id
