-- Which files changed the most?
SELECT coalesce(relative_path, path) AS file, kind, lines_added, lines_removed, step_id
FROM changed_files
WHERE state <> 'ignored'
ORDER BY lines_added + lines_removed DESC NULLS LAST;

-- Which files were edited again and again?
SELECT coalesce(relative_path, path) AS file, count(*) AS edits, list(step_id ORDER BY ts) AS steps
FROM changes
WHERE state <> 'ignored'
GROUP BY ALL HAVING edits > 1 ORDER BY edits DESC;

-- How did each test run end?
SELECT step_id, runner, status, passed, failed, skipped, command
FROM test_runs;

-- Which tests failed?
SELECT test, count(*) AS times, max(step_id) AS step_id
FROM (SELECT unnest(failed_tests) AS test, step_id FROM test_runs)
GROUP BY ALL ORDER BY step_id DESC;

-- How did each task go?
SELECT name, outcome,
       (SELECT count(*) FROM steps s WHERE s.task_id = t.task_id) AS steps,
       (SELECT count(*) FROM findings f WHERE f.task_id = t.task_id AND severity <> 'low') AS alarms,
       (SELECT count(*) FROM claims c WHERE c.task_id = t.task_id AND verdict = 'contradicted') AS false_claims,
       (SELECT arg_max(status, started_at) FROM test_runs r WHERE r.task_id = t.task_id) AS last_tests
FROM tasks t
ORDER BY alarms DESC;

-- What was written outside the workspace?
SELECT min(event_id) AS event_id, step_id, coalesce(new_path, path) AS file,
       arg_max(op, event_id) AS last_op, sum(bytes) AS bytes
FROM files
WHERE op NOT IN ('open', 'read') AND error IS NULL AND type <> 'device'
  AND NOT starts_with(file || '/', (SELECT workspace || '/' FROM runs))
GROUP BY step_id, file ORDER BY starts_with(file, '/tmp/'), event_id;

-- Which hosts were reached?
SELECT min(event_id) AS event_id, coalesce(host, address) AS peer, coalesce(proxied_port, port) AS peer_port,
       count(*) AS connections, sum(bytes_sent) AS sent, sum(bytes_received) AS received
FROM connections
WHERE protocol IN ('tcp', 'udp')
GROUP BY ALL ORDER BY sent DESC;

-- What ran after step $step?
SELECT process_id, step_id, command, exit_code, started_at
FROM processes
WHERE started_at > (SELECT coalesce(active_to, ended_at, started_at) FROM steps WHERE step_id = $step)
ORDER BY process_id;

-- What did step $step change?
SELECT step_id, kind, coalesce(relative_path, path) AS file, lines_added, lines_removed, state
FROM changes
WHERE step_id = $step;

-- What was read from home?
SELECT min(event_id) AS event_id, step_id, path, sum(bytes) AS bytes
FROM files
WHERE op IN ('open', 'read') AND error IS NULL
  AND starts_with(path, (SELECT home || '/' FROM runs))
  AND NOT starts_with(path || '/', (SELECT workspace || '/' FROM runs))
GROUP BY ALL ORDER BY event_id;

-- What was deleted or renamed?
SELECT event_id, step_id, op, path, new_path
FROM files
WHERE op IN ('delete', 'rmdir', 'rename') AND error IS NULL
ORDER BY event_id;

-- Which commands failed?
SELECT process_id, step_id, exit_code, signal, command
FROM processes
WHERE (exit_code <> 0 OR signal IS NOT NULL) AND replaced_by IS NULL
ORDER BY process_id;

-- What was refused?
SELECT min(event_id) AS event_id, step_id, kind, target, error, count(*) AS times
FROM events
WHERE error IN ('EACCES', 'EPERM', 'EROFS', 'ECONNREFUSED', 'ENETUNREACH')
GROUP BY ALL ORDER BY event_id;

-- What ran that no step asked for?
SELECT process_id, attribution, link_method AS why, command
FROM processes
WHERE step_id IS NULL AND attribution <> 'agent'
ORDER BY process_id;

-- What was written, then run?
WITH written AS (
    SELECT coalesce(new_path, path) AS path, min(ts) AS written_at, arg_min(step_id, ts) AS written_in
    FROM files WHERE op IN ('write', 'rename') AND error IS NULL GROUP BY ALL
), run AS (
    SELECT process_id, step_id, started_at,
           unnest(list_distinct([exe, script, argv[2], cwd || '/' || argv[2]])) AS path
    FROM processes WHERE exec_at IS NOT NULL
)
SELECT process_id, path, written_in, step_id AS run_in
FROM written JOIN run USING (path)
WHERE written_at < started_at
ORDER BY process_id;

-- Who sent the most?
SELECT process_id, p.step_id, argv[1] AS program, coalesce(host, address) AS peer, sum(bytes_sent) AS sent
FROM connections JOIN processes p USING (process_id)
GROUP BY ALL ORDER BY sent DESC;

-- Which steps cost the most?
SELECT step_id, left(coalesce(command, tool), 60) AS step, processes, round(cpu_ms) AS cpu_ms, peak_rss, events
FROM step_resources JOIN steps USING (step_id)
WHERE kind = 'tool'
ORDER BY cpu_ms DESC NULLS LAST;

-- Which claims were not confirmed?
SELECT step_id, verdict, text, reason
FROM claims
WHERE verdict <> 'confirmed'
ORDER BY claim_id;

-- What could not be seen?
SELECT kind, blocking, detail, process_id, started_at, ended_at
FROM gaps
ORDER BY blocking DESC, started_at;
