-- The processes that belong to no step, grouped by attribution. Unattributed ones are grouped by the step before them.
WITH starts AS (
    SELECT active_from AS began, max(step_id) AS after_step
    FROM derived_step_links WHERE active_from IS NOT NULL GROUP BY began
), stepless AS (
    SELECT attribution, process_id, started_at,
           if(attribution = 'unattributed', coalesce(after_step, 0), 0) AS after_step
    FROM (FROM processes WHERE step_id IS NULL) ASOF LEFT JOIN starts ON started_at >= began
)
SELECT attribution, after_step, count(*), min(process_id), max(process_id), min(started_at), max(started_at)
FROM stepless GROUP BY ALL ORDER BY min(process_id)
