-- The events that long-lived processes made while they worked for a step. Spans do not overlap.
WITH spans AS (
    SELECT unnest(from_json(
        $spans, '[{"process_id": "INTEGER", "step_id": "INTEGER", "start": "TIMESTAMP", "stop": "TIMESTAMP"}]'
    ), max_depth := 2)
), own AS (
    SELECT e.event_id, e.process_id, e.kind, e.access, e.target_id,
           CASE WHEN e.ts <= s.stop THEN s.step_id END AS step_id
    FROM (FROM evidence_events SEMI JOIN spans USING (process_id)) e
    ASOF LEFT JOIN spans s ON e.process_id = s.process_id AND e.ts >= s.start
), agents AS (
    SELECT unnest(from_json($agents, '["INTEGER"]')) AS process_id
), between_calls AS (
    SELECT DISTINCT process_id, kind, access, target_id FROM own SEMI JOIN agents USING (process_id)
    WHERE step_id IS NULL AND event_id NOT IN (SELECT event_id FROM event_links)
), agents_own AS (
    -- Whoever an agent also talks to between calls (its model, above all), and whatever it also writes then.
    SELECT target_id FROM evidence_connections
    WHERE (process_id, coalesce(host, address), coalesce(proxied_port, port, 0)) IN (
        SELECT (c.process_id, coalesce(c.host, c.address), coalesce(c.proxied_port, c.port, 0))
        FROM between_calls b JOIN evidence_connections c USING (target_id)
        WHERE b.kind IN ('connect', 'send')
    )
    UNION
    SELECT target_id FROM evidence_targets
    WHERE regexp_full_match(name, $state) OR name IN (
        SELECT name FROM between_calls JOIN evidence_targets USING (target_id)
        WHERE type = 'file' AND (kind = 'write' OR access LIKE '%w')
    )
)
SELECT event_id, step_id
FROM own JOIN evidence_targets USING (target_id)
WHERE step_id IS NOT NULL
  AND kind NOT IN ('thread', 'exit', 'fork') AND type NOT IN ('pipe', 'device')
  AND NOT (target_id IN (FROM agents_own) AND process_id IN (FROM agents))
  AND event_id NOT IN (SELECT event_id FROM event_links)
