-- The kinds of real work that each subtree did. $roots has the root of each of $members.
WITH members AS (
    SELECT unnest(from_json($members, '["INTEGER"]')) AS process_id, unnest(from_json($roots, '["INTEGER"]')) AS root
), touched AS (
    SELECT DISTINCT root, kind, access, target_id, second_id
    FROM evidence_events JOIN members USING (process_id)
    WHERE error IS NULL AND kind NOT IN ('read', 'fork', 'exec', 'exit', 'thread')
), done AS (
    SELECT root, kind, access, t.type, t.name AS path, second.name AS new_path
    FROM touched
    JOIN evidence_targets t USING (target_id)
    JOIN evidence_targets second ON second.target_id = second_id
    WHERE t.type IN ('file', 'directory', 'other')
), changed AS (
    SELECT root, CASE WHEN kind IN ('rename', 'link') THEN new_path ELSE path END AS path
    FROM done
    WHERE kind IN ('create', 'truncate', 'write', 'map_write', 'delete', 'rename', 'mkdir', 'rmdir', 'link',
                   'symlink', 'chmod', 'chown')
), passing AS (
    SELECT root, path FROM done WHERE kind IN ('create', 'mkdir')
    INTERSECT
    SELECT root, path FROM done WHERE kind IN ('delete', 'rmdir', 'rename')
)
SELECT root, 'writes' FROM changed ANTI JOIN passing USING (root, path)
WHERE NOT regexp_full_match(path, $harmless)
UNION
SELECT root, CASE WHEN regexp_full_match(path, $workspace) THEN 'reads-workspace-secret' ELSE 'reads-secret' END
FROM done
WHERE kind = 'open' AND access LIKE 'r%' AND type = 'file'
  AND regexp_full_match(path, $secrets) AND NOT regexp_full_match(path, $not_secrets)
UNION
SELECT root, 'connects' FROM evidence_connections JOIN members USING (process_id)
WHERE CASE WHEN protocol = 'unix'
           THEN error IS NULL AND address NOT LIKE '%/nscd/%' AND address NOT LIKE '%/systemd/userdb/%'
                AND address NOT IN (SELECT target FROM events WHERE kind = 'bind' AND target IS NOT NULL)
           ELSE protocol <> 'udp' OR bytes_sent > 0 END
