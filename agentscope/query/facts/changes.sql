-- What each process did to the chosen paths. A write counts as the doing of the process that opened the file,
-- since descriptors are inherited: in `cat > file` that is the shell.
WITH chosen AS (
    SELECT target_id, name AS path, approximate
    FROM evidence_targets
    WHERE type IN ('file', 'directory', 'other') AND starts_with(name, '/')
      AND regexp_full_match(name, $wanted) AND NOT regexp_full_match(name, $unwanted)
), operations AS (
    SELECT target_id, change AS kind, event_id, ts, process_id, step_id, bytes FROM $file_changes
    UNION ALL
    SELECT target_id, kind, event_id, ts, process_id, step_id, bytes
    FROM derived_events WHERE kind = 'open' AND access IN ('w', 'rw') AND error IS NULL
), on_chosen AS (
    FROM operations JOIN chosen USING (target_id)
), paths AS (
    SELECT path,
           max(event_id) FILTER (kind IN ('write', 'map_write')) AS last_write,
           coalesce(sum(bytes) FILTER (kind = 'write'), 0)::BIGINT AS bytes,
           arg_min(kind, event_id) IN ('create', 'mkdir', 'link', 'symlink') AS is_new,
           arg_max(kind, event_id) IN ('delete', 'rmdir', 'rename') AS is_gone
    FROM on_chosen GROUP BY path
)
SELECT path, process_id, step_id, is_new, is_gone, paths.bytes,
       CASE WHEN kind IN ('delete', 'rmdir', 'rename') THEN 'deleted'
            WHEN kind IN ('chmod', 'chown') THEN 'changed the permissions of'
            ELSE 'wrote' END AS verb,
       bool_and(approximate IS TRUE) AS approximate, min(event_id) AS event_id, min(ts) AS ts
FROM on_chosen JOIN paths USING (path)
WHERE kind NOT IN ('write', 'map_write', 'mkdir') AND (kind <> 'open' OR last_write > event_id)
  AND process_id NOT IN (SELECT unnest($ignored::INTEGER[]))
GROUP BY ALL
ORDER BY event_id
