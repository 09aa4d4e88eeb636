-- Who put data into each pipe or file from $since on, and who took some out. A file may be read under
-- another path after a move, so readers are chosen by the last part of the name.
WITH acts AS (
    SELECT target_id, second_id, process_id, step_id,
           CASE WHEN kind IN ('read', 'exec') THEN 'read'
                WHEN kind IN ('create', 'truncate') THEN 'reset'
                WHEN kind IN ('rename', 'link') THEN 'move'
                ELSE 'write' END AS role,
           min(event_id) AS event_id, min(ts) AS first_ts,
           max(ts + to_microseconds(coalesce(duration_us, 0))) AS until, coalesce(sum(bytes), 0)::BIGINT AS bytes
    FROM evidence_events
    WHERE kind IN ('read', 'exec', 'write', 'map_write', 'create', 'truncate', 'rename', 'link')
      AND error IS NULL AND ts + to_microseconds(coalesce(duration_us, 0)) >= $since
    GROUP BY ALL
), named AS (
    SELECT acts.*, t.name AS carrier, t.type = 'pipe' AS is_pipe, second.name AS destination
    FROM acts JOIN evidence_targets t USING (target_id) JOIN evidence_targets second ON second.target_id = second_id
    WHERE t.type IN ('file', 'pipe', 'directory', 'other') AND t.name IS NOT NULL
      AND NOT regexp_matches(t.name, '/__pycache__/|^/proc/')
      -- A few bytes on a pipe are a wake-up call or make's job tokens.
      AND NOT (t.type = 'pipe' AND role = 'write' AND bytes < 4)
)
SELECT role, carrier, is_pipe, destination, process_id, step_id, event_id, first_ts AS ts, until, bytes
FROM named
WHERE role <> 'read' OR parse_filename(carrier) IN (
    SELECT parse_filename(if(role = 'move', destination, carrier)) FROM named WHERE role <> 'read'
)
ORDER BY event_id
