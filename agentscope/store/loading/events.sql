-- Stores the staged events from $since on, after the $kept that stay.

-- A pattern counts as a plain path too, since folders can have brackets in their names.
CREATE OR REPLACE TEMP TABLE filtered_out AS
SELECT target_id
FROM (
    SELECT target_id, excludes, rtrim(pattern, '/') || '/' AS folder,
           starts_with(name || '/', folder) OR name || '/' GLOB folder || '*' AS matches
    FROM target_drafts, path_filters
    WHERE type IN ('file', 'directory', 'device')
)
GROUP BY target_id
HAVING bool_or(excludes AND matches) OR NOT bool_or(matches) FILTER (NOT excludes);

INSERT INTO evidence_events
WITH placed AS (
    SELECT s.ts, s.source, s.rowid AS row, p.process_id, p.pid, p.sets_up, s.kind,
           coalesce(mounted.host_id, s.target_id) AS target_id, coalesce(second.host_id, s.second_id) AS second_id,
           coalesce(settled.error, s.error) AS error, s.size + coalesce(total.size, 0) AS size, s.access, s.detail_id,
           greatest((total.last_ts - s.ts) // 1000, s.duration_us) AS duration_us
    FROM staged s
    JOIN serials p USING (process)
    LEFT JOIN totals total USING (ticket)
    LEFT JOIN settled ON settled.row = s.rowid
    LEFT JOIN mounted_targets mounted ON mounted.container_id = p.container_id AND mounted.target_id = s.target_id
    LEFT JOIN mounted_targets second ON second.container_id = p.container_id AND second.target_id = s.second_id
    WHERE s.ts >= $since AND s.kind IN ($kept_kinds)
), ordered AS (
    FROM placed
    WHERE (NOT sets_up OR kind IN ($fork, $exec, $exit) AND error = 0)
      AND (kind IN ($unfiltered_kinds) OR target_id NOT IN (FROM filtered_out)
           OR second_id <> 0 AND second_id NOT IN (FROM filtered_out))
    ORDER BY ts, source, row
)
SELECT $kept + row_number() OVER (), make_timestamp(ts // 1000), process_id, pid, $kind_names[kind + 1],
       target_id, second_id, if(error = 0, NULL, coalesce($error_names[error], 'E' || error)),
       nullif(size, -1), ['r', 'w', 'rw'][access],
       if(detail_id = 0, NULL, (SELECT list(detail ORDER BY detail_id) FROM details)[detail_id]),
       nullif(duration_us, 0)
FROM ordered;

DELETE FROM action_events WHERE event_id > $kept;
INSERT INTO action_events FROM evidence_events WHERE event_id > $kept AND $is_action;

DELETE FROM block_targets WHERE block >= $block;
INSERT INTO block_targets
SELECT min(event_id) // $block_size, target_id
FROM (
    SELECT event_id, target_id FROM evidence_events WHERE event_id >= $block * $block_size
    UNION ALL
    SELECT event_id, second_id FROM evidence_events WHERE event_id >= $block * $block_size AND second_id <> 0
) ANTI JOIN block_targets USING (target_id)
GROUP BY target_id;

DELETE FROM block_processes WHERE block >= $block;
INSERT INTO block_processes
SELECT event_id // $block_size, process_id,
       sum(bytes) FILTER (kind = 'read' AND type = 'file'), sum(bytes) FILTER (kind = 'write' AND type = 'file'),
       max(event_id) FILTER (kind IN ('fork', 'exec') AND error IS NULL), min(event_id) FILTER (kind = 'exit')
FROM evidence_events JOIN target_drafts USING (target_id)
WHERE event_id >= $block * $block_size AND kind IN ('read', 'write', 'fork', 'exec', 'exit')
GROUP BY ALL;
