-- What the chosen git processes did to files, in order. Locks and the reading of objects tell nothing.
SELECT event_id, ts, process_id, step_id, op AS kind, coalesce(new_path, path) AS path
FROM files
WHERE process_id IN (SELECT unnest($processes::INTEGER[])) AND error IS NULL AND type = 'file'
  AND CASE op WHEN 'open' THEN access = 'r' AND NOT contains(path, '/objects/')
                WHEN 'create' THEN contains(path, '/next-index-')
                WHEN 'delete' THEN contains(path, '/refs/') AND NOT ends_with(path, '.lock')
                ELSE op IN ('rename', 'link') END
ORDER BY event_id
