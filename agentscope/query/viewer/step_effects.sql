-- How many paths a step changed, and how many connections it made.
SELECT (SELECT count(DISTINCT path) FROM $file_changes WHERE step_id = $step_id),
       (SELECT count(*) FROM derived_events WHERE step_id = $step_id AND kind = 'connect' AND error IS NULL)
