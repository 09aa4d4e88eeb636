-- What the writers put into pipes and files from $since on, and what others then did with those. A file may
-- be read under another path after a move, so files are chosen by the last part of their name.
WITH written AS (
    SELECT if(kind IN ('rename', 'link'), second_id, target_id) AS target_id
    FROM $actions
    WHERE kind IN ('rename', 'link')
       OR (kind IN ('write', 'map_write', 'create', 'truncate') AND process_id IN (SELECT unnest($writers::INTEGER[])))
), carriers AS (
    SELECT target_id, name AS carrier, type = 'pipe' AS is_pipe
    FROM evidence_targets
    WHERE type IN ('file', 'pipe', 'directory', 'other') AND NOT regexp_matches(name, '/__pycache__/|^/proc/')
      AND parse_filename(name) IN (SELECT parse_filename(name) FROM evidence_targets SEMI JOIN written USING (target_id))
), on_carriers AS (
    FROM evidence_events JOIN carriers USING (target_id)
    WHERE kind IN ('read', 'exec', 'write', 'map_write', 'create', 'truncate') AND error IS NULL
), uses AS (
    SELECT carrier, is_pipe, process_id, step_id, event_id, ts, bytes,
           ts + to_microseconds(coalesce(duration_us, 0)) AS until,
           CASE WHEN kind IN ('read', 'exec') THEN 'read'
                WHEN kind IN ('create', 'truncate') THEN 'reset'
                ELSE 'write' END AS role
    FROM $with_steps(on_carriers) WHERE until >= $since
)
SELECT role, carrier, is_pipe, NULL AS destination, process_id, step_id,
       min(event_id) AS event_id, min(ts) AS ts, max(until) AS until
FROM uses
GROUP BY role, carrier, is_pipe, process_id, step_id
-- Fewer than four bytes on a pipe are a wake-up signal or make's job tokens, and no data.
HAVING NOT (is_pipe AND role = 'write' AND sum(bytes) < 4)
UNION ALL
SELECT 'move', t.name, false, second.name, process_id, step_id, event_id, ts, ts
FROM $actions e JOIN evidence_targets t USING (target_id) JOIN evidence_targets second ON second.target_id = e.second_id
WHERE kind IN ('rename', 'link') AND error IS NULL AND ts >= $since AND t.name IS NOT NULL
ORDER BY event_id
