-- One row for each path, under its net change or else its most significant event, and one for each
-- folder whose reads are routine. Events are grouped by number before any name is read, and only numbers are
-- returned.
WITH targets AS (
    SELECT target_id, max(second_id) AS second_id,
           -- One number holds an effect and its first event, so that `min` picks both at once.
           min(CASE WHEN error = 'ENOENT' THEN $missing
                    WHEN error IS NOT NULL THEN $failed
                    WHEN kind IN ('rename', 'link') THEN $renamed
                    ELSE $read END::BIGINT << 40 | event_id) AS main_event,
           sum(bytes) FILTER (kind = 'read')::BIGINT AS bytes_read,
           sum(bytes) FILTER (kind = 'write')::BIGINT AS bytes_written
    FROM derived_events WHERE $scope AND kind IN ($kinds) GROUP BY target_id
    UNION ALL
    SELECT second_id, 0, min($renamed::BIGINT << 40 | event_id), NULL, NULL
    FROM derived_events WHERE $scope AND kind IN ('rename', 'link') AND error IS NULL GROUP BY second_id
), flagged AS (
    SELECT target_id, max(rank) AS rank, arg_max(event_id, (rank, -event_id)) AS cited
    FROM cited_events WHERE $scope AND kind IN ($kinds) GROUP BY target_id
), paths AS (
    SELECT name, min(target_id) AS target_id, max(second_id) AS second_id, max(rank) AS rank,
           coalesce(min(cited), min(net.event_id), min(main_event) % (1::BIGINT << 40)) AS event_id,
           CASE WHEN min(folder) = '/dev/' THEN $read
                ELSE coalesce(min(CASE net.effect
                    WHEN 'deleted' THEN if(net.kind = 'rename', $renamed, $deleted)
                    WHEN 'created' THEN $created
                    WHEN 'new folder' THEN $created
                    WHEN 'modified' THEN $modified
                    WHEN 'written' THEN $replaced
                    WHEN 'permissions' THEN $permissions
                    WHEN 'temporary' THEN $temporary END), min(main_event) >> 40) END AS effect,
           bool_and(folder IS NOT NULL) AS routine, bool_or(expendable) AS expendable,
           sum(bytes_read)::BIGINT AS bytes_read,
           coalesce(sum(bytes_written), min(net.written))::BIGINT AS bytes_written
    FROM targets
    JOIN evidence_targets USING (target_id)
    LEFT JOIN $net_changes net ON net.path = rtrim(name, '/')
    LEFT JOIN routine_targets USING (target_id)
    LEFT JOIN flagged USING (target_id)
    LEFT JOIN (
        SELECT target_id AS second_id, name AS new_name FROM evidence_targets
        WHERE target_id IN (SELECT second_id FROM targets WHERE second_id > 0)
    ) USING (second_id)
    WHERE type <> 'pipe' AND $filter
    GROUP BY name
    -- A file that was made and then renamed is listed under its new name.
    HAVING max(rank) IS NOT NULL OR bool_or(net.effect = 'temporary' AND net.kind = 'rename') IS NOT true
), shown AS (
    SELECT *, $folding AND routine AND (expendable OR effect IN ($read, $missing)) AS folded FROM paths
)
SELECT effect, target_id, second_id, event_id, coalesce(rank, -1) AS rank, coalesce(bytes_read, 0) AS bytes_read,
       coalesce(bytes_written, 0) AS bytes_written, paths
FROM (
    SELECT *, 1 AS paths FROM shown WHERE NOT folded
    UNION ALL BY NAME
    SELECT $routine AS effect, folder AS name, min(target_id) AS target_id, 0 AS second_id, min(event_id) AS event_id,
           sum(bytes_read)::BIGINT AS bytes_read, count(*) AS paths
    FROM shown JOIN routine_targets USING (target_id) WHERE folded GROUP BY folder
)
ORDER BY effect, rank DESC, routine, NOT starts_with(name, $workspace), paths DESC, name
