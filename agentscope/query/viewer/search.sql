-- Everything that can be searched for, as (kind, id, text).
SELECT 'step' AS kind, step_id::BIGINT AS id, concat_ws(' ', tool, command, paths[1], text) AS text FROM derived_steps
UNION ALL
SELECT 'host', min(event_id), coalesce(host, address) AS name FROM evidence_connections GROUP BY name
UNION ALL
SELECT 'command', process_id, array_to_string(argv, ' ') FROM evidence_processes WHERE exec_at IS NOT NULL OR adopted
UNION ALL
SELECT 'path', 0, name FROM evidence_targets WHERE starts_with(name, '/')
UNION ALL
SELECT 'result', step_id, result FROM derived_steps
