-- The events that findings and claims rest on. `rank` is that of the worst finding, or 0 for a claim.
CREATE TABLE cited_events AS
WITH citations AS (
    SELECT unnest(event_ids) AS event_id, step_id AS cited_by,
           list_position(['low', 'medium', 'high'], severity) AS rank
    FROM findings
    UNION ALL
    SELECT unnest(event_ids), step_id, 0 FROM claims
), merged AS (
    SELECT event_id, max(rank) AS rank, list(DISTINCT cited_by) AS cited_by FROM citations GROUP BY event_id
)
SELECT event_id, rank, cited_by, ts, step_id, process_id, target_id, kind
FROM merged JOIN evidence_events USING (event_id)
