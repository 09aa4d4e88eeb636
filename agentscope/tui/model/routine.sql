-- The targets whose reads are folded (and if `expendable`, whose writes too), and the name of each one's fold.
CREATE TABLE routine_targets AS
WITH placed AS (
    SELECT target_id, name, regexp_matches(name, $expendable) AS expendable,
           if(expendable,
              regexp_extract(name, $expendable, 1) || regexp_extract(name, $expendable, 2),
              regexp_extract(name, $places)) AS place
    FROM evidence_targets
    WHERE starts_with(name, '/') AND target_id NOT IN (SELECT target_id FROM cited_events)
)
SELECT target_id, expendable, if(starts_with(place, '/etc/'), '/etc/', place) AS place
FROM placed
WHERE place <> '' AND NOT regexp_matches(name, $telling)
