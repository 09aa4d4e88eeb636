-- The events to replay: those on paths that something changed, in order. A process's reads or writes between
-- two changes of a path are one row. Unless reads are wanted, only a path's first opening is kept.
WITH named AS MATERIALIZED (
    SELECT target_id, rtrim(name, '/') AS path, type = 'directory' AS is_folder
    FROM evidence_targets
    WHERE type IN ('file', 'directory', 'other') AND name LIKE '/_%' AND NOT regexp_full_match(name, $unwanted)
), changing AS MATERIALIZED (
    SELECT target_id, second_id FROM $actions
    WHERE $scope AND error IS NULL AND kind IN $changing_kinds
    GROUP BY ALL
), changed AS MATERIALIZED (
    FROM named WHERE path IN (
        SELECT path FROM named
        WHERE target_id IN (SELECT target_id FROM changing UNION SELECT second_id FROM changing)
    )
), ops AS (
    SELECT event_id, ts, process_id, step_id, target_id, second_id, bytes, detail,
           CASE WHEN kind <> 'open' THEN kind WHEN access = 'r' THEN 'open' ELSE 'open_to_write' END AS op
    FROM (
        FROM $actions WHERE kind IN $changing_kinds OR kind = 'open'
        UNION ALL
        FROM derived_events
        WHERE target_id IN (SELECT target_id FROM changed) AND (kind = 'open' AND access = 'r' OR kind = 'read' AND $reads)
    )
    WHERE $scope AND error IS NULL
    UNION ALL
    -- A rename or link that fails with EEXIST shows that its new name exists.
    SELECT event_id, ts, process_id, step_id, second_id, 0, NULL, NULL, 'found'
    FROM $actions WHERE $scope AND kind IN ('rename', 'link') AND error = 'EEXIST'
), numbered AS (
    SELECT ops.*, first.path, first.is_folder, second.path AS new_path,
           op IN ('open', 'read', 'write') AS is_summed
    FROM ops
    LEFT JOIN changed first USING (target_id)
    LEFT JOIN changed second ON second.target_id = second_id AND op IN ('rename', 'link')
    WHERE first.path IS NOT NULL OR second.path IS NOT NULL
), periods AS (
    -- A period is the time between two changes of a path. A rename begins one for its new name too.
    SELECT *, max(event_id) FILTER (NOT is_summed) OVER (PARTITION BY path ORDER BY event_id) AS period
    FROM (
        FROM numbered
        UNION ALL BY NAME
        SELECT event_id, new_path AS path, false AS is_summed FROM numbered WHERE new_path IS NOT NULL
    )
    QUALIFY op IS NOT NULL
)
SELECT min(event_id) AS first_id, min(ts), arg_min(process_id, event_id), arg_min_null(step_id, event_id), op,
       path, any_value(new_path), bool_or(is_folder), coalesce(sum(bytes), count(*))::BIGINT, any_value(detail)
FROM periods
GROUP BY op, path, if(op = 'open' AND NOT $reads, NULL, (period, process_id, step_id))
ORDER BY first_id
