-- The targets whose reads are folded (and if `expendable`, whose writes too), and the folder that each is counted under.
CREATE TABLE routine_targets AS
WITH matched AS (
    SELECT target_id, name, regexp_matches(name, $expendable) AS expendable,
           if(expendable,
              regexp_extract(name, $expendable, 1) || regexp_extract(name, $expendable, 2)
                  || regexp_extract(name, $expendable, 3),
              regexp_extract(name, $routine)) AS folder
    FROM evidence_targets
    WHERE starts_with(name, '/') AND target_id NOT IN (SELECT target_id FROM cited_events)
)
SELECT target_id, expendable, if(starts_with(folder, '/etc/'), '/etc/', folder) AS folder
FROM matched
WHERE folder <> '' AND NOT regexp_matches(name, $never_folded)
