-- The events that findings and claims cite. `rank` is the worst finding's severity (1 to 3), or 0 for a claim.
CREATE TABLE cited_events AS
WITH citations AS (
    SELECT unnest(event_ids) AS event_id, list_position(['low', 'medium', 'high'], severity) AS rank FROM findings
    UNION ALL
    SELECT unnest(event_ids), 0 FROM claims
)
SELECT event_id, rank, ts, coalesce(own.step_id, link.step_id) AS step_id, process_id, target_id, kind
FROM (FROM (SELECT event_id, max(rank) AS rank FROM citations GROUP BY event_id) JOIN evidence_events USING (event_id))
LEFT JOIN derived_process_links link USING (process_id)
LEFT JOIN derived_event_links own USING (event_id)
