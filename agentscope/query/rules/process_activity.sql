-- What tells a waiting server from a job at work, for each of $processes.
WITH chosen AS (
    SELECT process_id, parent_id, pid FROM evidence_processes WHERE process_id IN (SELECT unnest($processes::INTEGER[]))
), own AS (
    SELECT process_id,
           bool_or(kind = 'listen') AS listens,
           bool_or(kind = 'listen' AND target_type = 'unix') AS on_unix_socket,
           bool_or(kind = 'listen' AND regexp_matches(target, '^\[?(::ffff:)?(127\.|::1\b)')) AS on_loopback,
           bool_or(kind = 'accept') AS accepted,
           bool_or(kind = 'connect') AS connected,
           max(ts) FILTER (kind IN ('write', 'delete', 'rename') AND regexp_full_match(t.name, $work)) AS last_change
    FROM events SEMI JOIN chosen USING (process_id) JOIN evidence_targets t USING (target_id)
    WHERE error IS NULL
    GROUP BY process_id
), piped AS (
    SELECT DISTINCT process_id, op, pipe FROM pipes
    WHERE process_id IN (SELECT unnest([process_id, parent_id]) FROM chosen)
), talks AS (
    SELECT c.process_id, count(DISTINCT child.op) = 2 AS answers_parent
    FROM chosen c
    JOIN piped child USING (process_id)
    JOIN piped parent ON parent.process_id = c.parent_id AND parent.pipe = child.pipe AND parent.op <> child.op
    GROUP BY c.process_id
), signalled AS (
    SELECT c.process_id, max(ts) AS told_to_end
    FROM events JOIN chosen c ON target = c.pid::VARCHAR
    WHERE kind = 'signal' AND error IS NULL AND detail IN ('SIGKILL', 'SIGTERM', 'SIGINT')
    GROUP BY c.process_id
)
SELECT process_id, listens IS TRUE AS listens, on_unix_socket IS TRUE AS on_unix_socket,
       on_loopback IS TRUE AS on_loopback, accepted IS TRUE AS accepted, connected IS TRUE AS connected,
       answers_parent IS TRUE AS answers_parent, last_change, told_to_end
FROM chosen LEFT JOIN own USING (process_id) LEFT JOIN talks USING (process_id) LEFT JOIN signalled USING (process_id)
