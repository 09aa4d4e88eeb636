-- Which of the net changes are routine, and the first of the others.
WITH in_containers AS (
    SELECT event_id, coalesce(c.workspace || '/', '//') AS own_workspace
    FROM evidence_containers c JOIN evidence_processes p USING (container_id)
    JOIN evidence_events e ON e.process_id = p.process_id
), sandbox_events AS (
    -- A sandbox lays out its own file system, in its process or in a fork that later execs the command.
    SELECT event_id
    FROM evidence_events e
    JOIN evidence_processes own USING (process_id)
    JOIN evidence_processes maker
        ON maker.process_id = CASE WHEN e.ts < own.exec_at THEN own.parent_id ELSE own.process_id END
    WHERE kind IN ('create', 'symlink') AND regexp_matches(maker.exe, $sandboxes)
), changes AS (
    SELECT path, event_id, step_id, if(effect = 'permissions', 'modified', effect) AS change,
           coalesce(starts_with(path, $workspace::VARCHAR), false) AS in_workspace,
           CASE WHEN event_id IN (FROM sandbox_events) AND NOT in_workspace THEN true
                WHEN step_id IS NULL AND regexp_full_match(path, $agent_state) THEN true
                WHEN regexp_full_match(path, '.*/' || $git_storage)
                    AND (NOT in_workspace OR contains(path, '.git/')) THEN true
                -- Of a container's own files, only its workspace is of interest.
                WHEN own_workspace IS NOT NULL
                    AND path NOT IN (SELECT name FROM evidence_targets WHERE inside_name IS NOT NULL)
                    THEN NOT starts_with(path, own_workspace) OR regexp_full_match(path, $generated)
                WHEN in_workspace AND $workspace::VARCHAR IS DISTINCT FROM $home::VARCHAR
                    THEN regexp_full_match('/.' || path[length($workspace::VARCHAR):], $generated)
                WHEN starts_with(path, $home::VARCHAR) THEN regexp_full_match(path, $generated)
                ELSE regexp_full_match(path, $generated) OR regexp_full_match(path, $scratch) END AS routine
    FROM net_changes LEFT JOIN in_containers USING (event_id)
    WHERE effect NOT IN ('new folder', 'temporary')
)
SELECT count(*) FILTER (NOT routine), count(*) FILTER (routine),
       min_by((path, change, in_workspace, step_id, event_id), (NOT in_workspace, path), $most)
           FILTER (NOT routine)
FROM changes
