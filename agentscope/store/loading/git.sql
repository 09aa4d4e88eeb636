-- Git puts a ref or an object in place by a rename or a link. A program that writes one directly truncates it.
CREATE OR REPLACE TEMP TABLE git_writes AS
WITH paths AS (
    SELECT target_id, name, inside_name FROM evidence_targets
    WHERE contains(name, '/refs/') OR contains(name, '/objects/') OR contains(name, '/HEAD')
       OR ends_with(name, '/packed-refs')
)
-- A repository in a container's own files has the container's id before its path.
SELECT event_id, ts, process_id, kind, target_id AS source_id,
       if(container_id IS NULL OR inside_name IS NOT NULL, name, container_id[:12] || ':' || name) AS path
FROM (
    SELECT *, if(kind IN ('rename', 'link'), second_id, target_id) AS written_id FROM action_events
    WHERE kind IN ('rename', 'link', 'delete', 'create', 'truncate') AND error IS NULL
) e
JOIN (SELECT target_id AS written_id, name, inside_name FROM paths) USING (written_id)
LEFT JOIN (SELECT process_id, container_id FROM evidence_processes) USING (process_id);

-- An object that is linked from another repository, or moved out of quarantine, was not made here.
INSERT INTO evidence_commits
SELECT c.* REPLACE (w.event_id AS event_id, w.ts AS ts, w.process_id AS process_id)
FROM commit_drafts c
LEFT JOIN (
    SELECT w.* FROM git_writes w JOIN evidence_targets source ON source.target_id = source_id
    WHERE kind = 'create' OR (kind IN ('rename', 'link') AND NOT regexp_matches(source.name, '/[0-9a-f]{38}$'))
    QUALIFY row_number() OVER (PARTITION BY path ORDER BY event_id) = 1
) w ON path = repository || '/objects/' || commit_id[:2] || '/' || commit_id[3:]
ORDER BY w.event_id, repository, commit_id;

-- The moves that one reading found are matched, from the last backwards, with the writes that preceded it.
-- A move that is left over was made from outside the run.
INSERT INTO evidence_refs
WITH moves AS (
    SELECT position, repository, ts AS read_at, new_target IS NULL AS is_deletion,
           starts_with(ref, 'refs/stash@') AS is_stash,
           repository || '/' || if(is_stash, 'refs/stash', ref) AS path,
           row_number() OVER (PARTITION BY path, is_deletion, read_at ORDER BY position DESC) AS turn
    FROM ref_drafts WHERE ts IS NOT NULL
), readings AS (
    SELECT *, coalesce(lag(read_at) OVER (PARTITION BY path ORDER BY read_at), '-infinity') AS read_before
    FROM (SELECT DISTINCT path, read_at FROM moves)
), begun AS (
    -- A rename is stamped as it returns, which can be after its effect was read. Its lock is made before.
    SELECT w.*, if(w.kind = 'rename', coalesce(lock.ts, w.ts), w.ts) AS began_at
    FROM (FROM git_writes WHERE kind <> 'delete') w
    ASOF LEFT JOIN (FROM git_writes WHERE kind = 'create') lock USING (source_id, event_id)
), writes AS (
    SELECT event_id, ts, process_id, w.path, read_at,
           row_number() OVER (PARTITION BY w.path, read_at ORDER BY event_id DESC) AS turn
    FROM begun w ASOF JOIN readings r ON w.path = r.path AND began_at <= read_at
), deletions AS (
    -- A packed ref has no file to delete, and a stash entry is a line of a reflog.
    SELECT position, event_id, ts, process_id
    FROM (
        SELECT *, unnest([path, repository || if(is_stash, '/logs/refs/stash', '/packed-refs')]) AS file
        FROM moves JOIN readings USING (path, read_at) WHERE is_deletion
    ) m
    ASOF JOIN (
        FROM git_writes
        WHERE kind = 'delete' OR (kind = 'rename' AND regexp_matches(path, '/(packed-refs|logs/refs/stash)$'))
    ) w ON m.file = w.path AND m.read_at >= w.ts
    WHERE w.ts > read_before
    QUALIFY row_number() OVER (PARTITION BY position ORDER BY kind = 'delete' DESC, event_id DESC) = 1
), locked AS (
    -- Deleting any packed ref rewrites the same file, but each takes its own lock.
    SELECT position, event_id, ts, process_id
    FROM (SELECT *, path || '.lock' AS file FROM moves JOIN readings USING (path, read_at) WHERE is_deletion AND NOT is_stash) m
    ASOF JOIN (FROM git_writes WHERE kind = 'create') w ON m.file = w.path AND m.read_at >= w.ts
    WHERE w.ts > read_before
), matched AS (
    SELECT position, event_id, ts, process_id FROM moves JOIN writes USING (path, read_at, turn)
    WHERE NOT is_deletion
    UNION ALL FROM locked
    UNION ALL FROM deletions ANTI JOIN locked USING (position)
), overtaken AS (
    -- A reading takes time, so it can see a write that began just after it did.
    SELECT position, event_id, ts, process_id
    FROM (
        SELECT *, if(is_deletion, path || '.lock', path) AS file FROM moves ANTI JOIN matched USING (position)
        WHERE turn = 1
    ) m
    ASOF JOIN begun w ON m.file = w.path AND m.read_at < w.began_at
    WHERE began_at < read_at + INTERVAL 250 MILLISECONDS AND event_id NOT IN (SELECT event_id FROM matched)
)
SELECT d.* REPLACE (m.event_id AS event_id, coalesce(m.ts, d.ts) AS ts, m.process_id AS process_id)
FROM ref_drafts d LEFT JOIN (FROM matched UNION ALL FROM overtaken) m USING (position)
ORDER BY position;
