-- One short line for each step. Whole texts can be megabytes, and are read only when they are shown.
(
    SELECT step_id, parent_step_id, coalesce(conversation_id, '') AS conversation_id,
           coalesce(key, '') AS key, kind, tool, action, status, by_human IS TRUE AS by_human,
           history IS TRUE AS history, coalesce(active_from, started_at) AS began,
           coalesce(active_to, ended_at) AS ended, coalesce(processes, 0) AS processes,
           command IS NULL AND coalesce(len(paths), 0) > 0 AS names_path,
           left(coalesce(command, paths[1], nullif(text, ''), arguments, ''), 300) AS line
    FROM steps
    LEFT JOIN (SELECT step_id, count(*) AS processes FROM derived_process_links GROUP BY step_id) USING (step_id)
) ORDER BY step_id
