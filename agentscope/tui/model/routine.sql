-- The targets whose reads are folded, and the name of each one's fold.
CREATE TABLE routine_targets AS
WITH placed AS (
    SELECT target_id, name, regexp_matches(name, $devices) AS is_device,
           if(is_device, '/dev/', regexp_extract(name, $places)) AS place
    FROM evidence_targets
    WHERE starts_with(name, '/') AND target_id NOT IN (SELECT target_id FROM cited_events)
)
SELECT target_id, is_device, if(starts_with(place, '/etc/'), '/etc/', place) AS place
FROM placed
WHERE place <> '' AND NOT regexp_matches(name, $telling)
