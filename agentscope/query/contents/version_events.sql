-- The event that made each version, and that event's step. It is the process's last change to the path since
-- the version before. The rename of a folder has no such event, so its last change to anything is next best.
WITH made AS (
    SELECT version_id, path, process_id, ts,
           lag(ts) OVER (PARTITION BY container_id, path ORDER BY version_id) AS previous_ts
    FROM evidence_versions
    QUALIFY process_id IS NOT NULL
), changing AS MATERIALIZED (
    SELECT process_id, path, ts, max(event_id) AS event_id
    FROM $unlinked_changing_actions
    WHERE process_id IN (SELECT process_id FROM made)
    GROUP BY ALL
), chosen AS (
    SELECT made.version_id, made.process_id,
           coalesce(CASE WHEN named.ts > made.previous_ts THEN named.event_id END, latest.event_id) AS event_id
    FROM made
    ASOF LEFT JOIN changing named
        ON named.process_id = made.process_id AND named.path = made.path AND named.ts <= made.ts
    ASOF LEFT JOIN changing latest ON latest.process_id = made.process_id AND latest.ts <= made.ts
)
SELECT version_id, coalesce(event_id, start_event_id, 0) AS event_id,
       coalesce(own.step_id, link.step_id) AS step_id
FROM chosen
JOIN evidence_processes USING (process_id)
LEFT JOIN derived_process_links link USING (process_id)
LEFT JOIN derived_event_links own USING (event_id)
