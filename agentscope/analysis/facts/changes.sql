-- What was done to the chosen paths, by whom. Bytes written through a descriptor that the run inherited are
-- the doing of whoever opened it, so a write counts as its open.
WITH chosen AS (
    SELECT target_id, name AS path, approximate
    FROM evidence_targets
    WHERE type IN ('file', 'directory', 'other') AND starts_with(name, '/')
      AND regexp_full_match(name, $wanted) AND NOT regexp_full_match(name, $unwanted)
), acts AS (
    -- An exchange of two names removes neither.
    SELECT path, approximate, if(detail = 'exchange', 'replace', kind) AS kind, event_id, ts, process_id, step_id,
           bytes
    FROM derived_events JOIN chosen USING (target_id)
    WHERE error IS NULL AND (
        kind IN ('create', 'truncate', 'write', 'map_write', 'delete', 'mkdir', 'rmdir', 'rename', 'symlink',
                 'chmod', 'chown')
        OR (kind = 'open' AND access IN ('w', 'rw'))
    )
    UNION ALL
    SELECT path, approximate, if(kind = 'link' OR detail = 'noreplace', 'link', 'replace'), event_id, ts,
           process_id, step_id, NULL
    FROM derived_events JOIN chosen ON chosen.target_id = second_id
    WHERE error IS NULL AND kind IN ('rename', 'link')
), paths AS (
    SELECT path,
           max(event_id) FILTER (kind IN ('write', 'map_write')) AS last_write,
           coalesce(sum(bytes) FILTER (kind = 'write'), 0)::BIGINT AS bytes,
           arg_min(kind, event_id) IN ('create', 'mkdir', 'link', 'symlink') AS is_new,
           arg_max(kind, event_id) IN ('delete', 'rmdir', 'rename') AS is_gone
    FROM acts GROUP BY path
)
SELECT path, process_id, step_id, is_new, is_gone, paths.bytes,
       CASE WHEN kind IN ('delete', 'rmdir', 'rename') THEN 'deleted'
            WHEN kind IN ('chmod', 'chown') THEN 'changed the permissions of'
            ELSE 'wrote' END AS verb,
       bool_and(approximate IS TRUE) AS approximate, min(event_id) AS event_id, min(ts) AS ts
FROM acts JOIN paths USING (path)
WHERE kind NOT IN ('write', 'map_write', 'mkdir') AND (kind <> 'open' OR last_write > event_id)
  AND process_id NOT IN (SELECT unnest($ignored::INTEGER[]))
GROUP BY ALL
ORDER BY event_id
