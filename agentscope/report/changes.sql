-- The net effect on each path, from the first and the last thing that was done to it.
-- Events are grouped by their integer targets first, which keeps names out of the large scan.
WITH acts AS MATERIALIZED (
    SELECT target_id, second_id, kind, min(event_id) AS first_id, max(event_id) AS last_id,
           arg_max(step_id, event_id) AS step_id
    FROM evidence_events
    WHERE kind IN ('create', 'truncate', 'write', 'map_write', 'delete', 'rename', 'link', 'symlink', 'mkdir')
      AND error IS NULL
    GROUP BY ALL
), effects AS (
    SELECT target_id, first_id, last_id, step_id,
           CASE WHEN kind IN ('create', 'symlink') THEN 'created'
                WHEN kind IN ('delete', 'rename') THEN 'deleted'
                WHEN kind = 'mkdir' THEN 'new folder'
                ELSE 'modified' END AS effect
    FROM acts WHERE kind <> 'link'
    UNION ALL
    -- A rename does not say whether its new name was taken before.
    SELECT second_id, first_id, last_id, step_id, if(kind = 'link', 'created', 'written')
    FROM acts WHERE kind IN ('rename', 'link')
), paths AS MATERIALIZED (
    SELECT name, arg_min(effect, first_id) AS first_effect, arg_max(effect, last_id) AS last_effect,
           max(last_id) AS event_id, arg_max(step_id, last_id) AS step_id
    FROM effects JOIN evidence_targets USING (target_id)
    WHERE type IN ('file', 'directory', 'other') AND name LIKE '/%'
    GROUP BY name
), moved_folders AS MATERIALIZED (
    -- Tools fill a temporary folder and then rename it, which moves all that they put in it.
    SELECT old.name AS folder, new.name AS new_folder, last_id
    FROM acts
    JOIN evidence_targets old USING (target_id)
    JOIN evidence_targets new ON new.target_id = second_id
    WHERE kind = 'rename' AND old.name IN (SELECT name FROM paths WHERE first_effect = 'new folder')
), ancestors AS (
    SELECT name, event_id, array_to_string(parts[:unnest(range(2, len(parts)))], '/') AS folder
    FROM (SELECT *, string_split(name, '/') AS parts FROM paths WHERE EXISTS (FROM moved_folders))
), moved AS (
    SELECT name, arg_min(new_folder || name[length(folder) + 1:], last_id) AS new_name
    FROM ancestors JOIN moved_folders USING (folder) WHERE last_id > event_id GROUP BY name
), changes AS (
    SELECT coalesce(new_name, name) AS path, event_id, step_id,
           CASE WHEN last_effect = 'deleted' THEN 'deleted'
                WHEN first_effect = 'deleted' THEN 'modified'
                WHEN first_effect = 'new folder' THEN 'created'
                ELSE first_effect END AS change,
           coalesce(starts_with(path, $workspace::VARCHAR), false) AS in_workspace,
           CASE WHEN step_id IS NULL AND regexp_full_match(path, $agent_state) THEN true
                WHEN in_workspace AND $workspace::VARCHAR IS DISTINCT FROM $home::VARCHAR
                    THEN regexp_full_match('/.' || path[length($workspace::VARCHAR):], $generated)
                WHEN starts_with(path, $home::VARCHAR) THEN regexp_full_match(path, $generated)
                ELSE regexp_full_match(path, $generated) OR regexp_full_match(path, $scratch) END AS routine
    FROM paths LEFT JOIN moved USING (name)
    WHERE last_effect <> 'new folder'
      AND NOT (first_effect IN ('created', 'written', 'new folder') AND last_effect = 'deleted')
)
SELECT count(*) FILTER (NOT routine), count(*) FILTER (routine),
       min_by((path, change, in_workspace, step_id, event_id), (NOT in_workspace, path), $most)
           FILTER (NOT routine)
FROM changes
