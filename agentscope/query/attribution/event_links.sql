-- The events of long-lived processes that belong to steps, as ranges of consecutive event ids.
-- These are $events, each with its step in $steps, and the events that lie in one of $intervals.
WITH given AS (
    SELECT unnest($events::BIGINT[]) AS event_id, unnest($steps::INTEGER[]) AS step_id
), intervals AS (
    SELECT unnest(from_json(
        $intervals, '[{"process_id": "INTEGER", "step_id": "INTEGER", "start": "TIMESTAMP", "end": "TIMESTAMP"}]'
    ), max_depth := 2)
), timed AS (
    SELECT e.event_id, e.process_id, e.kind, e.access, e.target_id,
           CASE WHEN e.ts <= i."end" THEN i.step_id END AS step_id
    FROM (FROM evidence_events SEMI JOIN intervals USING (process_id) ANTI JOIN given USING (event_id)) e
    ASOF LEFT JOIN intervals i ON e.process_id = i.process_id AND e.ts >= i.start
), agents AS (
    SELECT unnest($agents::INTEGER[]) AS process_id
), between_calls AS (
    SELECT DISTINCT process_id, kind, access, target_id FROM timed SEMI JOIN agents USING (process_id)
    WHERE step_id IS NULL
), agents_own AS (
    -- The peers (such as the model) and files that an agent also uses between calls are no step's.
    SELECT target_id FROM evidence_connections
    WHERE (process_id, coalesce(host, address), coalesce(proxied_port, port, 0)) IN (
        SELECT (c.process_id, coalesce(c.host, c.address), coalesce(c.proxied_port, c.port, 0))
        FROM between_calls b JOIN evidence_connections c USING (target_id)
        WHERE b.kind IN ('connect', 'send')
    )
    UNION
    SELECT target_id FROM evidence_targets
    WHERE regexp_full_match(name, $agent_files) OR name IN (
        SELECT name FROM between_calls JOIN evidence_targets USING (target_id)
        WHERE type = 'file' AND (kind = 'write' OR access LIKE '%w')
    )
), linked AS (
    FROM given
    UNION ALL
    SELECT event_id, step_id
    FROM timed JOIN evidence_targets USING (target_id)
    WHERE step_id IS NOT NULL
      AND kind NOT IN ('thread', 'exit', 'fork') AND type NOT IN ('pipe', 'device')
      AND NOT (target_id IN (FROM agents_own) AND process_id IN (FROM agents))
)
SELECT min(event_id), max(event_id), step_id
FROM (SELECT *, event_id - row_number() OVER (PARTITION BY step_id ORDER BY event_id) AS range_key FROM linked)
GROUP BY step_id, range_key
