-- One row for each path, under the weightiest thing that happened to it, and one for each place whose reads
-- are routine. Events are grouped by number before any name is read, and only numbers are returned.
WITH targets AS (
    SELECT target_id, max(second_id) AS second_id,
           -- One number holds an effect and its first event, so that `min` picks both at once.
           min(CASE WHEN error = 'ENOENT' THEN $missing
                    WHEN error IS NOT NULL THEN $failed
                    WHEN kind IN ('open', 'read') THEN $read
                    WHEN kind IN ('truncate', 'write', 'map_write') THEN $modified
                    WHEN kind IN ('create', 'mkdir', 'symlink') THEN $created
                    WHEN kind IN ('delete', 'rmdir') THEN $deleted
                    WHEN kind IN ('rename', 'link') THEN $renamed
                    ELSE $permissions END::BIGINT << 40 | event_id) AS weightiest,
           min(event_id) FILTER (error IS NULL AND kind IN ('create', 'mkdir', 'symlink')) AS first_made,
           max(event_id) FILTER (error IS NULL AND kind IN ('create', 'mkdir', 'symlink')) AS made,
           max(event_id) FILTER (error IS NULL AND kind IN ('delete', 'rmdir')) AS removed,
           sum(bytes) FILTER (kind = 'read')::BIGINT AS bytes_read,
           sum(bytes) FILTER (kind = 'write')::BIGINT AS bytes_written
    FROM evidence_events WHERE $scope AND kind IN ($kinds) GROUP BY target_id
), flagged AS (
    SELECT target_id, max(rank) AS rank, arg_max(event_id, (rank, -event_id)) AS cited
    FROM cited_events WHERE $scope AND kind IN ($kinds) GROUP BY target_id
), paths AS (
    SELECT name, min(target_id) AS target_id, max(second_id) AS second_id, max(rank) AS rank,
           min(weightiest) % (1::BIGINT << 40) AS main_event, coalesce(min(cited), main_event) AS event_id,
           -- With a deletion or a rename among its events, `main_event` is the first such.
           CASE WHEN min(place) = '/dev/' THEN $read
                WHEN max(made) > max(removed) THEN if(min(first_made) < main_event, $created, $modified)
                WHEN max(made) < max(removed) AND min(first_made) < main_event THEN $temporary
                WHEN min(weightiest) >> 40 = $renamed AND min(first_made) < main_event THEN $replaced
                ELSE min(weightiest) >> 40 END AS effect,
           bool_and(place IS NOT NULL) AS routine, bool_or(expendable) AS expendable,
           sum(bytes_read)::BIGINT AS bytes_read, sum(bytes_written)::BIGINT AS bytes_written
    FROM targets
    JOIN evidence_targets USING (target_id)
    LEFT JOIN routine_targets USING (target_id)
    LEFT JOIN flagged USING (target_id)
    LEFT JOIN (
        SELECT target_id AS second_id, name AS new_name FROM evidence_targets
        WHERE target_id IN (SELECT second_id FROM targets WHERE second_id > 0)
    ) USING (second_id)
    WHERE type <> 'pipe' AND $filter
    GROUP BY name
), shown AS (
    SELECT *, $folding AND routine AND (expendable OR effect IN ($read, $missing)) AS folded FROM paths
)
SELECT effect, target_id, second_id, event_id, coalesce(rank, -1) AS rank, coalesce(bytes_read, 0) AS bytes_read,
       coalesce(bytes_written, 0) AS bytes_written, paths
FROM (
    SELECT *, 1 AS paths FROM shown WHERE NOT folded
    UNION ALL BY NAME
    SELECT $routine AS effect, place AS name, min(target_id) AS target_id, 0 AS second_id, min(event_id) AS event_id,
           sum(bytes_read)::BIGINT AS bytes_read, count(*) AS paths
    FROM shown JOIN routine_targets USING (target_id) WHERE folded GROUP BY place
)
ORDER BY effect, rank DESC, routine, NOT starts_with(name, $workspace), paths DESC, name
