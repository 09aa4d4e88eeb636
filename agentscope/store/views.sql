-- The public views. The run's id is filled in as a literal, which keeps joins out of every query.
-- Columns are spelled out, so that a new one in a table becomes public only on purpose.
-- These are stored in each file, so DuckDB 1.1 must understand them. It cannot read a stored `if()`.

CREATE VIEW derived_process_steps AS
SELECT process_id, step_id FROM evidence_processes LEFT JOIN derived_process_links USING (process_id);

-- Events with their steps, in no order. As a union of inner joins it lets a filter on step_id skip most rows.
CREATE VIEW derived_events AS
SELECT e.*, step_id
FROM evidence_events e JOIN derived_process_steps USING (process_id) ANTI JOIN derived_event_links USING (event_id)
UNION ALL
SELECT e.*, step_id FROM evidence_events e JOIN derived_event_links USING (event_id);

CREATE VIEW derived_basis AS
SELECT CASE WHEN backend = 'none' THEN 'transcript' ELSE 'kernel' END AS basis FROM evidence_run;

CREATE VIEW runs AS
SELECT run_id, command, cwd, started_at, ended_at, exit_code, backend, lost_events, complete,
       labels, argv, workspace, home, uid, user_name, hostname, kernel, policy, baseline,
       recorder_pids, recorder_paths, release, format_version, answer AS scope, reasons AS scope_reasons,
       coalesce(has_contents, false) AS has_contents
FROM evidence_run LEFT JOIN derived_scope ON task_id IS NULL;

CREATE VIEW tasks AS
SELECT task_id, name, container_id, workspace, outcome, started_at, ended_at, in_harness, $run_id AS run_id
FROM derived_tasks ORDER BY task_id;

-- One last join finds the step, by event or else by process. Every row matches, so the rows keep their order.
-- A union would reorder them, and so would an inner join, whose sides DuckDB 1.5 swaps.
CREATE VIEW events AS
SELECT e.event_id, e.ts, e.process_id, e.pid, link.step_id, e.kind, coalesce(t.inside_name, t.name) AS target, e.error,
       coalesce(second.inside_name, second.name) AS new_target, t.type AS target_type, e.bytes, e.access, e.detail, e.duration_us,
       e.target_id, $run_id AS run_id
FROM (
    SELECT *, CASE WHEN event_id IN (SELECT event_id FROM derived_event_links) THEN -event_id
                   ELSE process_id END AS link_key
    FROM evidence_events
) e
JOIN evidence_targets t USING (target_id)
JOIN evidence_targets second ON second.target_id = e.second_id
LEFT JOIN (
    SELECT process_id AS link_key, step_id FROM derived_process_steps
    UNION ALL SELECT -event_id, step_id FROM derived_event_links
) link USING (link_key);

CREATE VIEW processes AS
SELECT p.process_id, p.parent_id, p.pid, p.exe, p.argv, p.cwd, p.uid, p.started_at, p.ended_at,
       p.exit_code, p.signal, p.cpu_ms, p.peak_rss, l.step_id,
       coalesce(l.attribution, 'unattributed') AS attribution, l.link_method, l.link_confidence,
       p.script, p.argv_truncated, p.environment, p.gid, p.adopted, p.exec_at, p.replaced_by,
       p.bytes_read, p.bytes_written, p.start_event_id, p.exit_event_id, p.container_id, p.sets_up_container,
       l.task_id,
       array_to_string(p.argv, ' ') AS command, regexp_replace(coalesce(p.script, p.exe), '.*/', '') AS name,
       epoch(p.ended_at - p.started_at) AS duration, $run_id AS run_id
FROM evidence_processes p
LEFT JOIN derived_process_links l USING (process_id);

CREATE VIEW containers AS
SELECT container_id, image, name, coalesce(mounts, []) AS mounts, privileges, workspace, created_at, process_id,
       step_id, $run_id AS run_id
FROM evidence_containers
LEFT JOIN (
    SELECT container_id,
           list({type: type, source: path, destination: inside_name, writable: writable} ORDER BY inside_name) AS mounts
    FROM evidence_mounts GROUP BY container_id
) USING (container_id)
LEFT JOIN derived_process_links USING (process_id);

CREATE VIEW files AS
SELECT e.event_id, e.ts, e.process_id, e.step_id, e.kind AS op, coalesce(t.inside_name, t.name) AS path,
       coalesce(second.inside_name, second.name) AS new_path,
       e.bytes, e.error, e.access, e.detail, t.type, t.approximate OR second.approximate AS approximate,
       t.device, t.inode, t.generation, t.raw_name AS raw_path, e.pid,
       CASE WHEN t.inside_name IS NOT NULL THEN t.name END AS host_path,
       CASE WHEN starts_with(t.name, task_workspace || '/') THEN substr(t.name, length(task_workspace) + 2)
            WHEN starts_with(t.name, workspace || '/') THEN substr(t.name, length(workspace) + 2)
            ELSE coalesce(t.inside_name, t.name) END AS relative_path,
       e.kind NOT IN ('open', 'read') AND e.error IS NULL AS modifies, $run_id AS run_id
FROM derived_events e
JOIN evidence_targets t USING (target_id)
JOIN evidence_targets second ON second.target_id = e.second_id
LEFT JOIN (
    SELECT step_id, workspace AS task_workspace FROM derived_steps JOIN derived_tasks USING (task_id)
) task ON task.step_id = e.step_id
JOIN (SELECT workspace FROM evidence_run) ON true
WHERE e.kind IN ($file_kinds) AND t.type <> 'pipe';

CREATE VIEW derived_known_versions AS
FROM evidence_versions UNION ALL FROM derived_inferred_versions;

CREATE VIEW derived_known_contents AS
FROM evidence_contents UNION ALL SELECT DISTINCT * FROM derived_inferred_contents;

CREATE VIEW derived_versions AS
SELECT v.*, substr(path, 1 + coalesce((
           SELECT max(length(workspace)) + 1
           FROM (SELECT container_id, workspace FROM derived_tasks UNION ALL SELECT NULL, workspace FROM evidence_run) w
           WHERE starts_with(v.path, workspace || '/') AND (v.container_id IS NULL OR v.container_id = w.container_id)
       ), 0)) AS relative_path
FROM derived_known_versions v;

CREATE VIEW derived_change_rows AS
SELECT whole_run, step_id, later.path, later.relative_path, kind, lines_added, lines_removed,
       CASE WHEN kind = 'renamed' THEN earlier.path END AS old_path, c.state, later.role, c.ts, c.process_id,
       event_id, before_id, after_id, later.container_id, task_id, (FROM derived_basis) AS basis, $run_id AS run_id
FROM derived_changes c
JOIN derived_versions earlier ON earlier.version_id = before_id
JOIN derived_versions later ON later.version_id = after_id;

CREATE VIEW changes AS
SELECT * EXCLUDE (whole_run) FROM derived_change_rows WHERE NOT whole_run ORDER BY after_id;

CREATE VIEW changed_files AS
SELECT * EXCLUDE (whole_run) FROM derived_change_rows WHERE whole_run ORDER BY path;

CREATE VIEW contents AS
SELECT version_id, step_id, path, relative_path, state, text, data, type, size, mode, hash, role, git_status,
       ts, process_id, event_id, container_id, (FROM derived_basis) AS basis, $run_id AS run_id
FROM derived_versions
LEFT JOIN derived_version_links USING (version_id)
LEFT JOIN derived_known_contents USING (hash);

CREATE VIEW outputs AS
SELECT process_id, step_id, ts, text, truncated, $run_id AS run_id
FROM evidence_outputs LEFT JOIN derived_process_links USING (process_id);

CREATE VIEW derived_refs AS
SELECT r.*, coalesce(own.step_id, link.step_id) AS step_id
FROM evidence_refs r
LEFT JOIN derived_process_links link USING (process_id)
LEFT JOIN derived_event_links own USING (event_id);

CREATE VIEW derived_commits AS
SELECT c.*, coalesce(own.step_id, link.step_id) AS step_id
FROM evidence_commits c
LEFT JOIN derived_process_links link USING (process_id)
LEFT JOIN derived_event_links own USING (event_id);

CREATE VIEW refs AS
SELECT repository, ref, max(new_target) FILTER (ts IS NULL) AS at_start,
       last(new_target ORDER BY position) AS at_end, max(work_tree) AS work_tree, $run_id AS run_id
FROM evidence_refs GROUP BY repository, ref ORDER BY repository, ref;

CREATE VIEW ref_changes AS
SELECT event_id, ts, process_id, step_id, repository, ref, old_target, new_target, forced, lost_commits,
       $run_id AS run_id
FROM derived_refs WHERE ts IS NOT NULL ORDER BY ts, position;

CREATE VIEW commits AS
SELECT event_id, ts, process_id, step_id, repository, commit_id, parents, subject, $run_id AS run_id
FROM derived_commits ORDER BY event_id;

CREATE VIEW commit_files AS
SELECT repository, commit_id, path, kind, blob_id, secret_file, secret_name, $run_id AS run_id
FROM evidence_commit_files;

CREATE VIEW pipes AS
SELECT e.event_id, e.ts, e.process_id, e.step_id, e.kind AS op, t.name AS pipe, e.bytes, $run_id AS run_id
FROM derived_events e
JOIN evidence_targets t USING (target_id)
WHERE t.type = 'pipe' AND e.kind IN ('read', 'write');

CREATE VIEW connections AS
SELECT event_id, ts, process_id, coalesce(own.step_id, link.step_id) AS step_id, protocol, address, port, host,
       bytes_sent, bytes_received, error, direction, local_port, host_source, proxied_port, ended_at, target_id,
       $run_id AS run_id
FROM evidence_connections
LEFT JOIN derived_process_links link USING (process_id)
LEFT JOIN derived_event_links own USING (event_id)
ORDER BY event_id;

CREATE VIEW model_calls AS
SELECT started_at, ended_at, process_id, host, port, api, model, input_tokens, output_tokens, $run_id AS run_id
FROM evidence_model_calls;

CREATE VIEW steps AS
SELECT step_id, parent_step_id, conversation_id, source, sources, kind, tool, command, text, result,
       started_at, ended_at, key, parent_key, origin, by_human, history, call_id, action, arguments, cwd, paths,
       status, exit_code, model, input_tokens, output_tokens, trace_id, span_id, writer_id, disagreement,
       process_id, link_method, link_confidence, active_from, active_to, task_id, task_name, task_outcome,
       epoch(coalesce(ended_at - started_at, active_to - active_from)) AS duration, $run_id AS run_id
FROM derived_steps
LEFT JOIN derived_step_links USING (step_id);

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
    FROM derived_events JOIN evidence_targets USING (target_id) GROUP BY step_id
)
SELECT step_id, coalesce(processes, 0) AS processes, cpu_ms, peak_rss, coalesce(events, 0) AS events,
       coalesce(bytes_read, 0)::BIGINT AS bytes_read, coalesce(bytes_written, 0)::BIGINT AS bytes_written,
       coalesce(bytes_sent, 0)::BIGINT AS bytes_sent, coalesce(bytes_received, 0)::BIGINT AS bytes_received,
       input_tokens, output_tokens, $run_id AS run_id
FROM derived_steps LEFT JOIN used USING (step_id) LEFT JOIN moved USING (step_id);

CREATE VIEW test_runs AS
SELECT *, epoch(ended_at - started_at) AS duration, (FROM derived_basis) AS basis, $run_id AS run_id
FROM derived_test_runs ORDER BY started_at, process_id;

CREATE VIEW claims AS
SELECT claim_id, step_id, kind, text, text_start, text_end, verdict, reason, event_ids, task_id,
       coalesce(basis, (FROM derived_basis)) AS basis, $run_id AS run_id
FROM derived_claims;

CREATE VIEW findings AS
SELECT finding_id, rule, severity, step_id, message, event_ids, process_id, claim_id, subject, said, done, link,
       unseen, count, bytes, story, hunk, advice, task_id, (FROM derived_basis) AS basis, $run_id AS run_id
FROM derived_findings WHERE suppressed IS NULL;

CREATE VIEW suppressed_findings AS
SELECT finding_id, rule, severity, step_id, message, event_ids, process_id, claim_id, subject, said, done, link,
       unseen, count, bytes, story, suppressed, hunk, advice, task_id,
       (FROM derived_basis) AS basis, $run_id AS run_id
FROM derived_findings WHERE suppressed IS NOT NULL;

CREATE VIEW gaps AS
SELECT kind, started_at, ended_at, detail, process_id, hides, blocking, count, $run_id AS run_id
FROM (FROM evidence_gaps UNION ALL SELECT * EXCLUDE (task_id) FROM derived_gaps);
