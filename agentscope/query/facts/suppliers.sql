-- The processes that wrote a pipe or a file that one of $readers read. Files are matched by the last part of their
-- names, through renames and links, so the answer may have more than it need.
WITH RECURSIVE moves AS (
    SELECT parse_filename(t.name) AS old, parse_filename(second.name) AS new
    FROM $actions e JOIN evidence_targets t USING (target_id)
    JOIN evidence_targets second ON second.target_id = e.second_id
    WHERE kind IN ('rename', 'link') AND error IS NULL
), names(name) AS (
    SELECT parse_filename(name) FROM evidence_targets
    WHERE target_id IN (
        SELECT target_id FROM evidence_events
        WHERE process_id IN (SELECT unnest($readers::INTEGER[])) AND kind IN ('read', 'exec')
    )
    UNION
    SELECT old FROM names JOIN moves ON new = name
)
SELECT DISTINCT process_id FROM $actions JOIN evidence_targets USING (target_id)
WHERE kind IN ('write', 'map_write', 'create', 'truncate') AND type <> 'device' AND parse_filename(name) IN (FROM names)
