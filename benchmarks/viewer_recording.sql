-- A synthetic run for the viewer's benchmark: $events events, $processes processes and $steps steps.
-- Every fifth step is a message. One step, a large build, has a fifth of all the processes and events.

CREATE TEMP MACRO moment(event) AS TIMESTAMP '2026-01-05 09:00:00' + to_microseconds(event * 360);
CREATE TEMP MACRO each_process() AS $events // $processes;
CREATE TEMP MACRO first_event(process) AS (process - 1) * each_process() + 1;
CREATE TEMP MACRO pick(seed, choices) AS (hash(seed) % choices)::INTEGER;

INSERT INTO evidence_run BY NAME
SELECT $format_version AS format_version, 'benchmark' AS release, 'synthetic' AS run_id,
       'python agent.py' AS command, ['python', 'agent.py'] AS argv, '/home/dev/shop' AS cwd,
       '/home/dev/shop' AS workspace, '/home/dev' AS home, 1000 AS uid, 'bpf' AS backend,
       moment(0) AS started_at, moment($events::BIGINT + 1) AS ended_at, 0 AS exit_code, 0 AS lost_events,
       true AS complete, MAP {} AS labels, '{}' AS baseline, [] AS recorder_pids, [] AS recorder_paths;

-- 20,000 libraries, 200,000 workspace files and 2,000 peers.
INSERT INTO evidence_targets BY NAME
SELECT id AS target_id, false AS approximate,
       CASE WHEN id = 0 THEN 'other' WHEN id <= 220000 THEN 'file' ELSE 'tcp' END AS type,
       CASE WHEN id = 0 THEN NULL
            WHEN id <= 20000 THEN format('/usr/lib/python3/dist-packages/package{}/module{}.py', id // 40, id)
            WHEN id <= 220000 THEN format('/home/dev/shop/src/part{}/unit{}.c', id // 100, id)
            ELSE format('203.0.113.{}:443', id % 200) END AS name
FROM range(222001) AS targets(id);

CREATE TEMP TABLE owners AS
WITH placed AS (
    SELECT id, CASE WHEN id < $processes * 0.4 THEN id
                    ELSE greatest(id - $processes * 0.2, $processes * 0.4) END / ($processes * 0.8) AS share
    FROM range(2, $processes + 1) AS processes(id)
), calls AS (
    SELECT id, floor(share * ($steps // 5 * 4 - 1))::INTEGER AS call FROM placed
)
SELECT id AS process_id, call // 4 * 5 + call % 4 + 2 AS step_id, min(id) OVER (PARTITION BY call) AS root
FROM calls;

INSERT INTO evidence_processes BY NAME
SELECT id AS process_id, 1000 + id AS pid,
       CASE WHEN id = root THEN 1 ELSE root + (id - root - 1) // 4 END AS parent_id,
       CASE WHEN id = 1 THEN ['python', 'agent.py']
            WHEN id = root THEN ['bash', '-c', format('make part{}', step_id)]
            ELSE ['cc', '-O2', '-c', format('src/part{}/unit{}.c', id // 50, id * 2)] END AS argv,
       '/usr/bin/' || argv[1] AS exe, false AS argv_truncated, '/home/dev/shop' AS cwd, MAP {} AS environment,
       1000 AS uid, false AS adopted, moment(first_event(id)) AS started_at, started_at AS exec_at,
       moment(id * each_process()) AS ended_at, (id % 97 = 0)::INTEGER AS exit_code, 12.5 AS cpu_ms,
       20000000 AS peak_rss, 0 AS bytes_read, 0 AS bytes_written, first_event(id) AS start_event_id,
       id * each_process() AS exit_event_id
FROM range(1, $processes + 1) AS processes(id) LEFT JOIN owners ON process_id = id ORDER BY id;

INSERT INTO derived_process_links (process_id, step_id, attribution, link_method, link_confidence)
SELECT 1, NULL, 'agent', NULL, NULL UNION ALL SELECT process_id, step_id, 'step', 'command', 1 FROM owners;

INSERT INTO evidence_events BY NAME
WITH numbered AS (
    SELECT id AS event_id, (id - 1) // each_process() + 1 AS process_id, (id - 1) % each_process() AS turn,
           each_process() - turn AS remaining
    FROM range(1, $events + 1) AS events(id)
)
SELECT event_id, moment(event_id) + to_microseconds(pick(event_id, 300)) AS ts, process_id,
       1000 + process_id AS pid, 0 AS second_id,
       CASE WHEN turn = 0 THEN 'exec' WHEN remaining = 1 THEN 'exit'
            WHEN remaining = 2 AND process_id % 50 = 0 THEN 'connect'
            WHEN remaining = 3 THEN 'write' WHEN remaining = 4 THEN 'create'
            WHEN turn % 2 = 1 THEN 'open' ELSE 'read' END AS kind,
       CASE WHEN kind = 'exit' THEN 0 WHEN kind = 'connect' THEN 220001 + process_id // 50 % 2000
            WHEN kind IN ('write', 'create') THEN 20001 + process_id * 2 % 200000
            WHEN remaining < 25 THEN 20001 + pick(process_id * 100 + (turn + 1) // 2, 200000)
            ELSE 1 + pick(process_id * 100 + (turn + 1) // 2, 20000) END AS target_id,
       CASE kind WHEN 'open' THEN 'r' WHEN 'create' THEN 'w' END AS access,
       CASE WHEN kind IN ('read', 'write') THEN pick(event_id, 60000) END AS bytes
FROM numbered ORDER BY event_id;

INSERT INTO evidence_connections BY NAME
SELECT target_id, event_id, ts, ts AS ended_at, process_id, 'tcp' AS protocol, 'out' AS direction,
       format('203.0.113.{}', target_id % 200) AS address, 443 AS port,
       format('mirror{}.example', target_id % 200) AS host, 900 AS bytes_sent, 48000 AS bytes_received
FROM evidence_events WHERE kind = 'connect' ORDER BY event_id;

INSERT INTO derived_step_links
SELECT step_id, min(process_id), 'command', 1, moment(first_event(min(process_id))),
       moment(max(process_id) * each_process())
FROM owners GROUP BY step_id ORDER BY step_id;

INSERT INTO derived_steps BY NAME
SELECT id AS step_id, id::VARCHAR AS key, 'main' AS conversation_id, 'model' AS source, ['model'] AS sources,
       CASE WHEN id = 1 THEN 'user' WHEN id % 5 = 1 THEN 'assistant' ELSE 'tool' END AS kind,
       id = 1 AS by_human, false AS history, [] AS paths,
       CASE kind WHEN 'user' THEN 'Make every part build.' WHEN 'assistant' THEN 'That part builds now.'
                 ELSE '' END AS text,
       if(kind = 'tool', 'bash', NULL) AS tool, if(kind = 'tool', 'shell', NULL) AS action,
       if(kind = 'tool', format('make part{}', id), NULL) AS command, if(kind = 'tool', 'ok', NULL) AS status,
       if(kind = 'tool', repeat(format('cc -O2 -c src/part{}/unit.c', id) || chr(10), 60), NULL) AS result
FROM range(1, $steps + 1) AS steps(id);

INSERT INTO derived_claims (claim_id, step_id, kind, text, text_start, text_end, verdict, reason, event_ids)
SELECT row_number() OVER (ORDER BY step_id), step_id + 1, 'built', 'That part builds now', 0, 20, 'confirmed',
       'make exited with 0.', [first_event(process_id)]
FROM derived_step_links WHERE step_id % 5 = 0 AND step_id < $steps;

INSERT INTO derived_findings BY NAME
SELECT row_number() OVER (ORDER BY event_id) AS finding_id, 'unexpected-host' AS rule, 'medium' AS severity,
       step_id, process_id, format('The build connected to {}.', host) AS message, [event_id] AS event_ids,
       host AS subject, 'make' AS said, message AS done, 'The command matches.' AS link, '' AS unseen,
       1 AS count, [] AS story
FROM evidence_connections JOIN owners USING (process_id) WHERE process_id % 2000 = 0;
