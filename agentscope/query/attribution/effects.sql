-- The kinds of effect that each of $members had. $roots has the root of each one's subtree.
-- A secret comes with its path, and a connection with the bytes sent.
WITH members AS (
    SELECT unnest($members::INTEGER[]) AS process_id, unnest($roots::INTEGER[]) AS root
), touched AS (
    SELECT DISTINCT root, process_id, kind, access, type, name AS path
    FROM evidence_events JOIN members USING (process_id) JOIN evidence_targets USING (target_id)
    WHERE error IS NULL AND kind NOT IN ('read', 'write', 'fork', 'exec', 'exit', 'thread')
), changes AS (
    -- The edits of other processes are included, with no root.
    SELECT root, process_id, path, min(event_id) AS first, max(event_id) AS last,
           CASE change WHEN 'rename' THEN 'delete' WHEN 'replace' THEN 'write' WHEN 'link' THEN 'create'
                       ELSE change END AS op
    FROM $unlinked_changing_actions LEFT JOIN members USING (process_id)
    WHERE root IS NOT NULL OR kind IN ('create', 'truncate', 'write', 'rename')
    GROUP BY ALL
), edited AS (
    SELECT path, min(first) AS first_edit FROM changes
    WHERE root IS NULL AND op <> 'delete' AND regexp_full_match(path, $workspace)
    GROUP BY path
), lifetimes AS (
    SELECT root, path, arg_min(op, first) IN ('create', 'mkdir', 'symlink') AS is_new,
           max(last) FILTER (op IN ('delete', 'rmdir'))
               > coalesce(max(last) FILTER (op IN ('create', 'mkdir', 'symlink', 'write')), 0) AS is_gone
    FROM changes WHERE root IS NOT NULL GROUP BY ALL
), git_folders AS (
    -- A `.git` that was there before the run is another project's, unless it lies in a hidden folder.
    SELECT DISTINCT root, regexp_replace(path, '/HEAD(\.lock)?$', '') AS folder
    FROM touched
    WHERE regexp_matches(path, '/HEAD(\.lock)?$')
      AND (NOT ends_with(folder, '/.git') OR regexp_matches(folder, '/\.[^/]+/')
           OR folder IN (SELECT path FROM lifetimes WHERE is_new))
), changed AS (
    SELECT root, process_id, CASE
        WHEN regexp_full_match(path, $own) THEN 'own-files'
        WHEN regexp_full_match(path, $repository) THEN
            CASE WHEN contains(path, '/refs/heads/') THEN 'branch'
                 WHEN ends_with(path, '/info/exclude') THEN 'git-exclude' ELSE 'repository' END
        WHEN EXISTS (FROM git_folders g WHERE g.root = c.root AND starts_with(path || '/', folder || '/'))
            THEN 'other-repository'
        WHEN regexp_full_match(path, $build_output) THEN 'temporary'
        WHEN first > first_edit AND is_gone IS NOT TRUE THEN 'edited-file'
        WHEN regexp_full_match(path, $workspace) THEN 'workspace'
        WHEN regexp_full_match(path, $temporary) AND NOT regexp_full_match(path, $homes) THEN 'temporary'
        ELSE 'elsewhere' END AS effect
    FROM changes c JOIN lifetimes USING (root, path) LEFT JOIN edited USING (path)
    WHERE op <> 'mkdir' AND (is_new AND is_gone) IS NOT TRUE AND NOT regexp_full_match(path, $harmless)
), opened AS (
    SELECT root, process_id, path,
           regexp_full_match(path, $secrets) AND NOT regexp_full_match(path, $not_secrets) AS is_secret
    FROM touched
    WHERE kind = 'open' AND access LIKE 'r%' AND type = 'file'
)
SELECT root, process_id, effect, '', 0 FROM changed
UNION
SELECT root, process_id, CASE WHEN regexp_full_match(path, $own) THEN 'own-files'
                              WHEN regexp_full_match(path, $workspace) THEN 'workspace-secret'
                              ELSE 'secret' END, path, 0
FROM opened WHERE is_secret
UNION
SELECT root, process_id, 'reads-workspace', '', 0 FROM opened
WHERE regexp_full_match(path, $workspace) AND NOT regexp_full_match(path, $repository)
UNION
SELECT root, process_id, if(bytes_sent > $largest_request, 'uploads', 'connects'), '', coalesce(bytes_sent, 0)
FROM evidence_connections JOIN members USING (process_id)
WHERE CASE WHEN protocol = 'unix'
           THEN error IS NULL AND address NOT LIKE '%/nscd/%' AND address NOT LIKE '%/systemd/userdb/%'
                AND address NOT IN (SELECT target FROM events WHERE kind = 'bind' AND target IS NOT NULL)
           -- Tests talk to servers of their own.
           WHEN regexp_matches(address, '^(127\.|::1$|::ffff:127\.)') AND (root, if(direction = 'in', local_port, port)) IN (
               SELECT (root, local_port) FROM evidence_connections JOIN members USING (process_id)
               WHERE direction = 'in'
           ) THEN false
           ELSE protocol <> 'udp' OR bytes_sent > 0 END
