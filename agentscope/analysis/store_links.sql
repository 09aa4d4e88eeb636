-- An event is its process's step's, unless attribution gave it another.
UPDATE evidence_events SET step_id = link.step_id
FROM derived_process_links link
WHERE link.process_id = evidence_events.process_id AND link.step_id IS NOT NULL;

UPDATE evidence_events SET step_id = link.step_id
FROM event_links link
WHERE link.event_id = evidence_events.event_id;

UPDATE evidence_connections SET step_id = e.step_id
FROM evidence_events e
WHERE e.event_id = evidence_connections.event_id AND e.step_id IS NOT NULL;

DROP TABLE event_links;
