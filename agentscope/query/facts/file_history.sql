-- The events to replay: those on paths that something changed, in order. A process's reads or writes between
-- two changes of a path are one row. Unless reads are wanted, only a path's first opening is kept.
WITH named AS MATERIALIZED (
    SELECT target_id, rtrim(name, '/') AS path, type = 'directory' AS is_folder
    FROM evidence_targets
    WHERE type IN ('file', 'directory', 'other') AND name LIKE '/_%' AND NOT regexp_full_match(name, $unwanted)
), changing AS MATERIALIZED (
    SELECT target_id, second_id FROM derived_events
    WHERE $scope AND error IS NULL AND kind IN $changing_kinds
    GROUP BY ALL
), changed AS MATERIALIZED (
    FROM named WHERE path IN (
        SELECT path FROM named
        WHERE target_id IN (SELECT target_id FROM changing UNION SELECT second_id FROM changing)
    )
), acts AS (
    SELECT event_id, ts, process_id, step_id, target_id, second_id, bytes, detail,
           CASE WHEN kind <> 'open' THEN kind WHEN access = 'r' THEN 'open' ELSE 'open_to_write' END AS act
    FROM derived_events
    WHERE $scope AND error IS NULL
      AND (kind IN $changing_kinds OR (kind = 'open' AND access IS NOT NULL) OR (kind = 'read' AND $reads))
    UNION ALL
    -- A rename that is refused for its new name shows that the name is taken, as an opening would.
    SELECT event_id, ts, process_id, step_id, second_id, 0, NULL, NULL, 'found'
    FROM derived_events WHERE $scope AND kind IN ('rename', 'link') AND error = 'EEXIST'
), numbered AS (
    SELECT acts.*, first.path, first.is_folder, second.path AS new_path,
           act IN ('open', 'read', 'write') AS is_summed
    FROM acts
    LEFT JOIN changed first USING (target_id)
    LEFT JOIN changed second ON second.target_id = second_id AND act IN ('rename', 'link')
    WHERE first.path IS NOT NULL OR second.path IS NOT NULL
), periods AS (
    -- A rename begins a period for its new name too.
    SELECT *, max(event_id) FILTER (NOT is_summed) OVER (PARTITION BY path ORDER BY event_id) AS period
    FROM (
        FROM numbered
        UNION ALL BY NAME
        SELECT event_id, new_path AS path, false AS is_summed FROM numbered WHERE new_path IS NOT NULL
    )
    QUALIFY act IS NOT NULL
)
SELECT min(event_id) AS first_id, min(ts), arg_min(process_id, event_id), arg_min_null(step_id, event_id), act,
       path, any_value(new_path), bool_or(is_folder), coalesce(sum(bytes), count(*))::BIGINT, any_value(detail)
FROM periods
GROUP BY act, path, if(act = 'open' AND NOT $reads, NULL, (period, process_id, step_id))
ORDER BY first_id
