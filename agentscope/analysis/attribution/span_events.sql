-- The events that long-lived processes made while they worked for a step. Spans do not overlap.
WITH spans AS (
    SELECT unnest(from_json(
        $spans, '[{"process_id": "INTEGER", "step_id": "INTEGER", "start": "TIMESTAMP", "stop": "TIMESTAMP"}]'
    ), max_depth := 2)
), own AS (
    SELECT e.event_id, e.process_id, e.kind, e.target_id, CASE WHEN e.ts <= s.stop THEN s.step_id END AS step_id
    FROM (FROM evidence_events SEMI JOIN spans USING (process_id)) e
    ASOF LEFT JOIN spans s ON e.process_id = s.process_id AND e.ts >= s.start
), usual_peers AS (
    -- The model above all: whoever a process also talks to between calls is no call's doing.
    SELECT target_id FROM evidence_connections
    WHERE (process_id, address, coalesce(port, 0), coalesce(host, '')) IN (
        SELECT (c.process_id, c.address, coalesce(c.port, 0), coalesce(c.host, ''))
        FROM own JOIN evidence_connections c USING (target_id)
        WHERE own.step_id IS NULL AND own.kind IN ('connect', 'send')
          AND own.process_id IN (SELECT unnest(from_json($agents, '["INTEGER"]')))
    )
), agents_own AS (
    SELECT target_id FROM evidence_targets
    WHERE type IN ('pipe', 'device') OR regexp_full_match(name, $state)
)
SELECT event_id, step_id
FROM own
WHERE step_id IS NOT NULL
  AND kind NOT IN ('thread', 'exit', 'fork')
  AND target_id NOT IN (FROM usual_peers)
  AND (target_id NOT IN (FROM agents_own) OR step_id IN (SELECT unnest(from_json($code_steps, '["INTEGER"]'))))
  AND event_id NOT IN (SELECT event_id FROM event_links)
