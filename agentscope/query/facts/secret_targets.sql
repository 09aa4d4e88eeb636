-- The targets that are a secret under any of its names: its own, one that a link or a move gave it during
-- the run, or any at all that leads to the inode it had before the run.
WITH RECURSIVE surveyed AS (
    SELECT unnest(from_json($surveyed,
        '[{"path": "VARCHAR", "real_path": "VARCHAR", "device": "UBIGINT", "inode": "UBIGINT"}]'), recursive := true)
), by_name AS (
    SELECT DISTINCT name FROM evidence_targets
    WHERE (regexp_full_match(name, $known) AND NOT regexp_full_match(name, $harmless))
       OR regexp_full_match(name, $declared)
), moves AS (
    SELECT t.name AS old, second.name AS new, event_id
    FROM $actions e JOIN evidence_targets t USING (target_id)
    JOIN evidence_targets second ON second.target_id = e.second_id
    WHERE kind IN ('rename', 'link') AND error IS NULL
), names(name, secret, since) AS (
    SELECT real_path, path, 0::BIGINT FROM surveyed
    UNION
    SELECT name, name, 0::BIGINT FROM by_name WHERE name NOT IN (SELECT real_path FROM surveyed)
    UNION
    SELECT new || name[length(old) + 1:], secret, event_id
    FROM names JOIN moves ON starts_with(name || '/', old || '/') AND event_id > since
), created AS (
    SELECT name, device, inode, event_id
    FROM $actions JOIN evidence_targets USING (target_id)
    WHERE kind = 'create' AND error IS NULL
), matched AS (
    SELECT target_id, name, secret, since FROM evidence_targets JOIN names USING (name) WHERE type = 'file'
    UNION
    -- A file made during the run may have been given the inode of a secret that was deleted.
    SELECT target_id, name, path, 0
    FROM evidence_targets t JOIN surveyed USING (device, inode) ANTI JOIN created USING (device, inode)
    WHERE type = 'file' AND inode > 0
)
SELECT {
    target_id: target_id, name: name, secret: secret, since: since,
    is_surveyed: secret IN (SELECT path FROM surveyed),
    is_made: secret IN (SELECT name FROM created UNION SELECT new FROM moves)
}::JSON
FROM matched
