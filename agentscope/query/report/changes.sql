-- The net changes, and which of them are routine.
WITH placed AS (
    SELECT path, event_id, step_id, if(effect = 'permissions', 'modified', effect) AS change,
           coalesce(starts_with(path, $workspace::VARCHAR), false) AS in_workspace,
           -- A sandbox lays out its own file system, in its process or in a fork that later execs the command.
           kind IN ('create', 'symlink') AND regexp_matches(maker.exe, $sandboxes) AS by_sandbox,
           -- Of a container's own files, only its workspace is of interest.
           CASE WHEN c.container_id IS NOT NULL
                 AND path NOT IN (SELECT name FROM evidence_targets WHERE inside_name IS NOT NULL)
                THEN coalesce(c.workspace || '/', '//') END AS own_workspace
    FROM net_changes
    LEFT JOIN evidence_processes own ON own.process_id = changer_id
    LEFT JOIN evidence_processes maker ON maker.process_id = if(changed_at < own.exec_at, own.parent_id, changer_id)
    LEFT JOIN evidence_containers c ON c.container_id = own.container_id
    WHERE effect NOT IN ('new folder', 'temporary')
), changes AS (
    SELECT *, own_workspace IS NULL AND in_workspace AND $workspace::VARCHAR IS DISTINCT FROM $home::VARCHAR AS in_project,
           CASE WHEN by_sandbox AND NOT in_workspace THEN true
                WHEN step_id IS NULL AND regexp_full_match(path, $agent_state) THEN true
                WHEN regexp_full_match(path, '.*/' || $git_storage)
                    AND (NOT in_workspace OR contains(path, '.git/')) THEN true
                WHEN regexp_full_match(if(in_project, '/.' || path[length($workspace::VARCHAR):], path), $generated)
                    THEN true
                WHEN own_workspace IS NOT NULL THEN NOT starts_with(path, own_workspace)
                WHEN in_project OR starts_with(path, $home::VARCHAR) THEN false
                ELSE regexp_full_match(path, $scratch) END AS routine
    FROM placed
)
SELECT routine, path, change, in_workspace, step_id, event_id FROM changes
