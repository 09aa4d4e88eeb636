-- Format 1 kept each event's step in the event's own row.
DROP VIEW derived_event_links;
CREATE TABLE derived_event_links AS
SELECT e.event_id, e.step_id
FROM recording.main.evidence_events e LEFT JOIN derived_process_links link USING (process_id)
WHERE e.step_id IS DISTINCT FROM link.step_id;
