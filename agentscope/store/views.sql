-- The public views. The run's id is filled in as a literal, which keeps joins out of every query.

CREATE VIEW runs AS
SELECT run_id, command, cwd, started_at, ended_at, exit_code, backend, lost_events, complete,
       labels, argv, workspace, home, uid, user_name, hostname, kernel, policy, baseline,
       recorder_pids, recorder_paths, release, format_version
FROM evidence_run;

CREATE VIEW events AS
SELECT e.event_id, e.ts, e.process_id, e.pid, e.step_id, e.kind, t.name AS target, e.error,
       second.name AS new_target, t.type AS target_type, e.bytes, e.access, e.detail, e.duration_us,
       e.target_id, $run_id AS run_id
FROM evidence_events e
JOIN evidence_targets t USING (target_id)
JOIN evidence_targets second ON second.target_id = e.second_id;

CREATE VIEW processes AS
SELECT p.process_id, p.parent_id, p.pid, p.exe, p.argv, p.cwd, p.uid, p.started_at, p.ended_at,
       p.exit_code, p.signal, p.cpu_ms, p.peak_rss, l.step_id,
       coalesce(l.attribution, 'unattributed') AS attribution, l.link_method, l.link_confidence,
       p.script, p.argv_truncated, p.environment, p.gid, p.adopted, p.exec_at, p.replaced_by,
       p.bytes_read, p.bytes_written, p.start_event_id, p.exit_event_id, $run_id AS run_id
FROM evidence_processes p
LEFT JOIN derived_process_links l USING (process_id);

CREATE VIEW files AS
SELECT e.event_id, e.ts, e.process_id, e.step_id, e.kind AS op, t.name AS path, second.name AS new_path,
       e.bytes, e.error, e.access, e.detail, t.type, t.approximate OR second.approximate AS approximate,
       t.device, t.inode, t.generation, t.raw_name AS raw_path, e.pid, $run_id AS run_id
FROM evidence_events e
JOIN evidence_targets t USING (target_id)
JOIN evidence_targets second ON second.target_id = e.second_id
WHERE e.kind IN ($file_kinds) AND t.type <> 'pipe';

CREATE VIEW pipes AS
SELECT e.event_id, e.ts, e.process_id, e.step_id, e.kind AS op, t.name AS pipe, e.bytes, $run_id AS run_id
FROM evidence_events e
JOIN evidence_targets t USING (target_id)
WHERE t.type = 'pipe' AND e.kind IN ('read', 'write');

CREATE VIEW connections AS
SELECT event_id, ts, process_id, step_id, protocol, address, port, host, bytes_sent, bytes_received, error,
       direction, local_port, host_source, proxied_port, ended_at, target_id, $run_id AS run_id
FROM evidence_connections;

CREATE VIEW model_calls AS
SELECT *, $run_id AS run_id FROM evidence_model_calls;

CREATE VIEW steps AS
SELECT s.*, l.process_id, l.link_method, l.link_confidence, l.active_from, l.active_to, $run_id AS run_id
FROM derived_steps s
LEFT JOIN derived_step_links l USING (step_id);

CREATE VIEW step_resources AS
WITH used AS (
    SELECT step_id, count(*) AS processes, sum(cpu_ms) AS cpu_ms, max(peak_rss) AS peak_rss
    FROM processes GROUP BY step_id
), moved AS (
    SELECT step_id, count(*) AS events,
           sum(bytes) FILTER (kind = 'read' AND type = 'file') AS bytes_read,
           sum(bytes) FILTER (kind = 'write' AND type = 'file') AS bytes_written,
           sum(bytes) FILTER (kind = 'send') AS bytes_sent,
           sum(bytes) FILTER (kind = 'receive') AS bytes_received
    FROM evidence_events JOIN evidence_targets USING (target_id) GROUP BY step_id
)
SELECT step_id, coalesce(processes, 0) AS processes, cpu_ms, peak_rss, coalesce(events, 0) AS events,
       coalesce(bytes_read, 0)::BIGINT AS bytes_read, coalesce(bytes_written, 0)::BIGINT AS bytes_written,
       coalesce(bytes_sent, 0)::BIGINT AS bytes_sent, coalesce(bytes_received, 0)::BIGINT AS bytes_received,
       input_tokens, output_tokens, $run_id AS run_id
FROM derived_steps LEFT JOIN used USING (step_id) LEFT JOIN moved USING (step_id);

CREATE VIEW claims AS
SELECT *, $run_id AS run_id FROM derived_claims;

CREATE VIEW findings AS
SELECT * EXCLUDE (suppressed), $run_id AS run_id FROM derived_findings WHERE suppressed IS NULL;

CREATE VIEW suppressed_findings AS
SELECT *, $run_id AS run_id FROM derived_findings WHERE suppressed IS NOT NULL;

CREATE VIEW gaps AS
SELECT *, $run_id AS run_id FROM (FROM evidence_gaps UNION ALL FROM derived_gaps);
