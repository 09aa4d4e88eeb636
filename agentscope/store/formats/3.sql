-- Format 3. The evidence_* tables hold what was recorded. The derived_* tables hold conclusions, and can be
-- made again from the evidence. Times are UTC.

CREATE TABLE evidence_run (
    format_version INTEGER, release VARCHAR, run_id VARCHAR,
    command VARCHAR, argv VARCHAR[], cwd VARCHAR, workspace VARCHAR, home VARCHAR,
    uid BIGINT, user_name VARCHAR, hostname VARCHAR, kernel VARCHAR, backend VARCHAR,
    started_at TIMESTAMP, ended_at TIMESTAMP, exit_code INTEGER, lost_events BIGINT, complete BOOLEAN,
    labels MAP(VARCHAR, VARCHAR), policy VARCHAR, baseline VARCHAR,
    recorder_pids INTEGER[], recorder_paths VARCHAR[], has_contents BOOLEAN
);

-- process_id counts from 1 in order of start, so a parent's is lower than its child's.
CREATE TABLE evidence_processes (
    process_id INTEGER, parent_id INTEGER, replaced_by INTEGER, pid INTEGER,
    exe VARCHAR, script VARCHAR, argv VARCHAR[], argv_truncated BOOLEAN, cwd VARCHAR,
    environment MAP(VARCHAR, VARCHAR), uid BIGINT, gid BIGINT, adopted BOOLEAN,
    started_at TIMESTAMP, exec_at TIMESTAMP, ended_at TIMESTAMP, exit_code INTEGER, signal INTEGER,
    cpu_ms DOUBLE, peak_rss BIGINT, bytes_read BIGINT, bytes_written BIGINT,
    start_event_id BIGINT, exit_event_id BIGINT, container_id VARCHAR, sets_up_container BOOLEAN
);

-- Each path, pipe or peer is stored once. target_id 0 is "none", so that events can use an inner join.
-- For a file that a container reached through a bind mount, `name` is the host's path and `inside_name` the one used.
CREATE TABLE evidence_targets (
    target_id INTEGER, name VARCHAR, raw_name BLOB, type VARCHAR, approximate BOOLEAN,
    device UBIGINT, inode UBIGINT, generation UINTEGER, inside_name VARCHAR
);

CREATE TABLE evidence_containers (
    container_id VARCHAR, created_at TIMESTAMP, process_id INTEGER, image VARCHAR, name VARCHAR,
    privileges VARCHAR[], workspace VARCHAR
);

-- `path` is the host's folder, or a volume's name.
CREATE TABLE evidence_mounts (container_id VARCHAR, type VARCHAR, path VARCHAR, inside_name VARCHAR, writable BOOLEAN);

-- event_id counts from 1 in order of time, with no holes, and rows are stored in that order.
CREATE TABLE evidence_events (
    event_id BIGINT, ts TIMESTAMP, process_id INTEGER, pid INTEGER, kind VARCHAR,
    target_id INTEGER, second_id INTEGER, error VARCHAR, bytes BIGINT, access VARCHAR, detail VARCHAR,
    duration_us INTEGER
);

CREATE TABLE evidence_connections (
    target_id INTEGER, event_id BIGINT, ts TIMESTAMP, ended_at TIMESTAMP, process_id INTEGER,
    protocol VARCHAR, direction VARCHAR, address VARCHAR, port INTEGER, local_port INTEGER,
    host VARCHAR, host_source VARCHAR, proxied_port INTEGER,
    bytes_sent BIGINT, bytes_received BIGINT, error VARCHAR
);

CREATE TABLE evidence_model_calls (
    started_at TIMESTAMP, ended_at TIMESTAMP, process_id INTEGER, host VARCHAR, port INTEGER,
    api VARCHAR, model VARCHAR, input_tokens BIGINT, output_tokens BIGINT
);

-- Every source's steps as they were read, each a Step in JSON.
CREATE TABLE evidence_steps (position INTEGER, step VARCHAR);

CREATE TABLE evidence_gaps (
    kind VARCHAR, started_at TIMESTAMP, ended_at TIMESTAMP, detail VARCHAR,
    process_id INTEGER, hides VARCHAR[], blocking BOOLEAN, count BIGINT
);

-- version_id counts from 1 in order of time. Each path's first version is how the run found it.
CREATE TABLE evidence_versions (
    version_id INTEGER, path VARCHAR, raw_path BLOB, container_id VARCHAR, ts TIMESTAMP, process_id INTEGER,
    role VARCHAR, type VARCHAR, mode INTEGER, size BIGINT, mtime_ns BIGINT,
    state VARCHAR, hash VARCHAR, fingerprint VARCHAR, git_status VARCHAR, committed_hash VARCHAR
);

-- The bytes of versions, by their SHA-256. They are in `text` if they are UTF-8 without a NUL, or else in `data`.
CREATE TABLE evidence_contents (hash VARCHAR, text VARCHAR, data BLOB);

-- The end of what each test runner, linter and compiler printed.
CREATE TABLE evidence_outputs (process_id INTEGER, ts TIMESTAMP, text VARCHAR, truncated BOOLEAN);

-- Git's refs as the run found them, which have no ts, and then each move. One with no event came from outside.
CREATE TABLE evidence_refs (
    position INTEGER, repository VARCHAR, ref VARCHAR, work_tree VARCHAR, old_target VARCHAR, new_target VARCHAR,
    forced BOOLEAN, lost_commits VARCHAR[], lost_paths VARCHAR[], event_id BIGINT, ts TIMESTAMP, process_id INTEGER
);

-- The commits that are new, or that a ref moved to or left behind. The event is the storing of the object.
CREATE TABLE evidence_commits (
    repository VARCHAR, commit_id VARCHAR, parents VARCHAR[], subject VARCHAR, authored_at BIGINT,
    has_files BOOLEAN, event_id BIGINT, ts TIMESTAMP, process_id INTEGER
);

CREATE TABLE evidence_commit_files (
    repository VARCHAR, commit_id VARCHAR, path VARCHAR, kind VARCHAR, blob_id VARCHAR, fingerprint VARCHAR,
    secret_file VARCHAR, secret_name VARCHAR
);

-- The commits outside the start's own history that a git command named, and hashes of the lines that they add.
CREATE TABLE evidence_revisions (process_id INTEGER, name VARCHAR, commit_id VARCHAR);

CREATE TABLE evidence_revision_lines (commit_id VARCHAR, path VARCHAR, line_hashes BIGINT[]);

-- The sources merged into one list. step_id counts from 1 in reading order.
CREATE TABLE derived_steps (
    step_id INTEGER, parent_step_id INTEGER, conversation_id VARCHAR, source VARCHAR, sources VARCHAR[],
    kind VARCHAR, tool VARCHAR, command VARCHAR, text VARCHAR, result VARCHAR,
    started_at TIMESTAMP, ended_at TIMESTAMP,
    key VARCHAR, parent_key VARCHAR, origin VARCHAR, by_human BOOLEAN, history BOOLEAN,
    call_id VARCHAR, action VARCHAR, arguments VARCHAR, cwd VARCHAR, paths VARCHAR[],
    status VARCHAR, exit_code BIGINT, model VARCHAR, input_tokens BIGINT, output_tokens BIGINT,
    trace_id VARCHAR, span_id VARCHAR, writer_id INTEGER, disagreement VARCHAR,
    task_name VARCHAR, task_outcome VARCHAR, task_id INTEGER
);

CREATE TABLE derived_process_links (
    process_id INTEGER, step_id INTEGER, attribution VARCHAR, link_method VARCHAR, link_confidence DOUBLE,
    task_id INTEGER
);

CREATE TABLE derived_tasks (
    task_id INTEGER, name VARCHAR, container_id VARCHAR, workspace VARCHAR, outcome VARCHAR,
    started_at TIMESTAMP, ended_at TIMESTAMP, in_harness BOOLEAN, ancestor_ids INTEGER[], runner_ids INTEGER[]
);

-- An event belongs to its process's step, unless it has a row here.
CREATE TABLE derived_event_links (event_id BIGINT, step_id INTEGER);

CREATE TABLE derived_step_links (
    step_id INTEGER, process_id INTEGER, link_method VARCHAR, link_confidence DOUBLE,
    active_from TIMESTAMP, active_to TIMESTAMP
);

-- The versions that the steps imply, in a run with no kernel evidence. Two tasks may each store the same text.
CREATE TABLE derived_inferred_versions AS FROM evidence_versions;

CREATE TABLE derived_inferred_contents AS FROM evidence_contents;

CREATE TABLE derived_version_links (version_id INTEGER, event_id BIGINT, step_id INTEGER);

-- The net effect on a path of one step, or of the whole run.
CREATE TABLE derived_changes (
    whole_run BOOLEAN, event_id BIGINT, ts TIMESTAMP, process_id INTEGER, step_id INTEGER, kind VARCHAR,
    before_id INTEGER, after_id INTEGER, state VARCHAR, lines_added INTEGER, lines_removed INTEGER, task_id INTEGER
);

CREATE TABLE derived_test_runs (
    step_id INTEGER, process_id INTEGER, runner VARCHAR, command VARCHAR, started_at TIMESTAMP, ended_at TIMESTAMP,
    status VARCHAR, exit_code INTEGER, passed BIGINT, failed BIGINT, skipped BIGINT, failed_tests VARCHAR[],
    task_id INTEGER
);

CREATE TABLE derived_claims (
    claim_id INTEGER, step_id INTEGER, kind VARCHAR, text VARCHAR, text_start INTEGER, text_end INTEGER,
    verdict VARCHAR, reason VARCHAR, event_ids BIGINT[], task_id INTEGER, basis VARCHAR
);

CREATE TABLE derived_findings (
    finding_id INTEGER, rule VARCHAR, severity VARCHAR, step_id INTEGER, message VARCHAR, event_ids BIGINT[],
    process_id INTEGER, claim_id INTEGER, subject VARCHAR, said VARCHAR, done VARCHAR, link VARCHAR,
    unseen VARCHAR, count BIGINT, bytes BIGINT,
    story STRUCT(text VARCHAR, step_id INTEGER, process_id INTEGER, event_id BIGINT)[],
    hunk VARCHAR, advice VARCHAR, suppressed VARCHAR, task_id INTEGER
);

-- Under a strict policy, one row with no task_id for the whole run, and one for each task of a harness.
CREATE TABLE derived_scope (answer VARCHAR, reasons VARCHAR[], task_id INTEGER);

CREATE TABLE derived_gaps AS SELECT *, NULL::INTEGER AS task_id FROM evidence_gaps;
