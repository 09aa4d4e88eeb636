-- The start of each step's texts. Whole texts can be megabytes, and are read only when they are shown.
(
    SELECT step_id, parent_step_id, coalesce(conversation_id, '') AS conversation_id,
           coalesce(key, '') AS key, kind, tool, action, status, by_human IS TRUE AS by_human,
           history IS TRUE AS history, coalesce(active_from, started_at) AS began,
           coalesce(active_to, ended_at) AS ended, coalesce(processes, 0) AS processes,
           left(coalesce(text, ''), 600) AS text, left(command, 600) AS command,
           list_transform(coalesce(paths[:3], []), lambda path: left(path, 600)) AS paths,
           CASE WHEN command IS NULL AND action IS DISTINCT FROM 'write' THEN left(arguments, 1500) END AS arguments,
           coalesce(input_tokens, 0) + coalesce(output_tokens, 0) AS tokens,
           coalesce(files_changed, 0) AS files_changed, changed_path,
           coalesce(lines_added, 0) AS lines_added, coalesce(lines_removed, 0) AS lines_removed
    FROM steps
    LEFT JOIN (SELECT step_id, count(*) AS processes FROM derived_process_links GROUP BY step_id) USING (step_id)
    LEFT JOIN (
        SELECT step_id, count(DISTINCT path) AS files_changed, min(path) AS changed_path,
               sum(lines_added)::BIGINT AS lines_added, sum(lines_removed)::BIGINT AS lines_removed
        FROM changes WHERE state <> 'ignored' GROUP BY step_id
    ) USING (step_id)
) ORDER BY step_id
