-- What $processes did to files with one of $names, and to the temporary files that they renamed to those.
WITH named AS (
    SELECT target_id FROM evidence_targets
    WHERE type <> 'pipe' AND string_split(name, '/')[-1] IN (SELECT unnest(from_json($names, '["VARCHAR"]')))
), done AS (
    FROM evidence_events
    WHERE process_id IN (SELECT unnest($processes::INTEGER[]))
      AND kind IN ('open', 'create', 'truncate', 'read', 'write', 'map_write', 'delete', 'rename', 'chmod', 'chown')
), temporary AS (
    SELECT target_id FROM evidence_targets
    WHERE string_split(name, '/')[-1] IN (
        SELECT string_split(name, '/')[-1]
        FROM done JOIN evidence_targets USING (target_id)
        WHERE kind = 'rename' AND second_id IN (FROM named)
    )
)
-- A call names a file in a container by the path seen inside.
SELECT e.event_id, e.ts, e.process_id, e.kind, coalesce(t.inside_name, t.name),
       coalesce(second.inside_name, second.name), coalesce(e.access, ''), e.error IS NOT NULL
FROM done e
JOIN evidence_targets t USING (target_id)
JOIN evidence_targets second ON second.target_id = e.second_id
WHERE e.target_id IN (FROM named UNION FROM temporary)
ORDER BY e.event_id
