SELECT start_event_id AS event_id, started_at AS ts, process_id, step_id, name, commit_id, lines
FROM evidence_revisions
JOIN evidence_processes USING (process_id)
JOIN derived_process_steps USING (process_id)
JOIN (
    SELECT commit_id, map(list(path), list(line_hashes)) AS lines
    FROM (SELECT DISTINCT ON (commit_id, path) * FROM evidence_revision_lines) GROUP BY commit_id
) USING (commit_id)
ORDER BY process_id, name
