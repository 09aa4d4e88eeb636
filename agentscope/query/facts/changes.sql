-- What each process did to each path. A write counts as the doing of the process that opened the file, since
-- descriptors are inherited: in `cat > file` that is the shell.
WITH operations AS (
    SELECT path, approximate, change AS kind, event_id, ts, process_id, step_id, bytes FROM $changing_actions
    UNION ALL
    SELECT name, approximate, kind, event_id, ts, process_id, step_id, bytes
    FROM $actions JOIN evidence_targets USING (target_id)
    WHERE kind = 'open' AND access IN ('w', 'rw') AND error IS NULL AND type IN ('file', 'directory', 'other')
), paths AS (
    SELECT path,
           max(event_id) FILTER (kind IN ('write', 'map_write')) AS last_write,
           coalesce(sum(bytes) FILTER (kind = 'write'), 0)::BIGINT AS bytes,
           arg_min(kind, event_id) IN ('create', 'mkdir', 'link', 'symlink') AS is_new,
           arg_max(kind, event_id) IN ('delete', 'rmdir', 'rename') AS is_gone
    FROM operations WHERE starts_with(path, '/') GROUP BY path
)
SELECT path, process_id, step_id, is_new, is_gone, paths.bytes,
       CASE WHEN kind IN ('delete', 'rmdir', 'rename') THEN 'deleted'
            WHEN kind IN ('chmod', 'chown') THEN 'changed the permissions of'
            ELSE 'wrote' END AS verb,
       bool_and(approximate IS TRUE) AS approximate, min(event_id) AS event_id, min(ts) AS ts
FROM operations JOIN paths USING (path)
WHERE kind NOT IN ('write', 'map_write', 'mkdir') AND (kind <> 'open' OR last_write > event_id)
GROUP BY ALL
