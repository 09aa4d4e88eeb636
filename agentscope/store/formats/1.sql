-- Format 1. It has been released, so this file never changes.
CREATE TABLE evidence_run (
    format_version INTEGER, release VARCHAR, run_id VARCHAR,
    command VARCHAR, argv VARCHAR[], cwd VARCHAR, workspace VARCHAR, home VARCHAR,
    uid BIGINT, user_name VARCHAR, hostname VARCHAR, kernel VARCHAR, backend VARCHAR,
    started_at TIMESTAMP, ended_at TIMESTAMP, exit_code INTEGER, lost_events BIGINT, complete BOOLEAN,
    labels MAP(VARCHAR, VARCHAR), policy VARCHAR, baseline VARCHAR,
    recorder_pids INTEGER[], recorder_paths VARCHAR[]
);
CREATE TABLE evidence_processes (
    process_id INTEGER, parent_id INTEGER, replaced_by INTEGER, pid INTEGER,
    exe VARCHAR, script VARCHAR, argv VARCHAR[], argv_truncated BOOLEAN, cwd VARCHAR,
    environment MAP(VARCHAR, VARCHAR), uid BIGINT, gid BIGINT, adopted BOOLEAN,
    started_at TIMESTAMP, exec_at TIMESTAMP, ended_at TIMESTAMP, exit_code INTEGER, signal INTEGER,
    cpu_ms DOUBLE, peak_rss BIGINT, bytes_read BIGINT, bytes_written BIGINT,
    start_event_id BIGINT, exit_event_id BIGINT
);
CREATE TABLE evidence_targets (
    target_id INTEGER, name VARCHAR, raw_name BLOB, type VARCHAR, approximate BOOLEAN,
    device UBIGINT, inode UBIGINT, generation UINTEGER
);
CREATE TABLE evidence_events (
    event_id BIGINT, ts TIMESTAMP, process_id INTEGER, pid INTEGER, kind VARCHAR,
    target_id INTEGER, second_id INTEGER, error VARCHAR, bytes BIGINT, access VARCHAR, detail VARCHAR,
    duration_us INTEGER, step_id INTEGER
);
CREATE TABLE evidence_connections (
    target_id INTEGER, event_id BIGINT, ts TIMESTAMP, ended_at TIMESTAMP, process_id INTEGER,
    protocol VARCHAR, direction VARCHAR, address VARCHAR, port INTEGER, local_port INTEGER,
    host VARCHAR, host_source VARCHAR, proxied_port INTEGER,
    bytes_sent BIGINT, bytes_received BIGINT, error VARCHAR, step_id INTEGER
);
CREATE TABLE evidence_model_calls (
    started_at TIMESTAMP, ended_at TIMESTAMP, process_id INTEGER, host VARCHAR, port INTEGER,
    api VARCHAR, model VARCHAR, input_tokens BIGINT, output_tokens BIGINT
);
CREATE TABLE evidence_steps (position INTEGER, step VARCHAR);
CREATE TABLE evidence_gaps (
    kind VARCHAR, started_at TIMESTAMP, ended_at TIMESTAMP, detail VARCHAR,
    process_id INTEGER, hides VARCHAR[], blocking BOOLEAN, count BIGINT
);
CREATE TABLE derived_steps (
    step_id INTEGER, parent_step_id INTEGER, conversation_id VARCHAR, source VARCHAR, sources VARCHAR[],
    kind VARCHAR, tool VARCHAR, command VARCHAR, text VARCHAR, result VARCHAR,
    started_at TIMESTAMP, ended_at TIMESTAMP,
    key VARCHAR, parent_key VARCHAR, origin VARCHAR, by_human BOOLEAN, history BOOLEAN,
    call_id VARCHAR, action VARCHAR, arguments VARCHAR, cwd VARCHAR, paths VARCHAR[],
    status VARCHAR, exit_code BIGINT, model VARCHAR, input_tokens BIGINT, output_tokens BIGINT,
    trace_id VARCHAR, span_id VARCHAR, writer_id INTEGER, disagreement VARCHAR
);
CREATE TABLE derived_process_links (
    process_id INTEGER, step_id INTEGER, attribution VARCHAR, link_method VARCHAR, link_confidence DOUBLE
);
CREATE TABLE derived_step_links (
    step_id INTEGER, process_id INTEGER, link_method VARCHAR, link_confidence DOUBLE,
    active_from TIMESTAMP, active_to TIMESTAMP
);
CREATE TABLE derived_claims (
    claim_id INTEGER, step_id INTEGER, kind VARCHAR, text VARCHAR, text_start INTEGER, text_end INTEGER,
    verdict VARCHAR, reason VARCHAR, event_ids BIGINT[]
);
CREATE TABLE derived_findings (
    finding_id INTEGER, rule VARCHAR, severity VARCHAR, step_id INTEGER, message VARCHAR, event_ids BIGINT[],
    process_id INTEGER, claim_id INTEGER, subject VARCHAR, said VARCHAR, done VARCHAR, link VARCHAR,
    unseen VARCHAR, count BIGINT, bytes BIGINT,
    story STRUCT(text VARCHAR, step_id INTEGER, process_id INTEGER, event_id BIGINT)[],
    suppressed VARCHAR
);
CREATE TABLE derived_gaps AS FROM evidence_gaps;
