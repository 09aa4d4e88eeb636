-- Processes that are no step's, by whose they are. Those that are nobody's are split at the steps between them.
WITH starts AS (
    SELECT active_from AS began, max(step_id) AS after_step
    FROM derived_step_links WHERE active_from IS NOT NULL GROUP BY began
), loose AS (
    SELECT attribution, process_id, started_at,
           if(attribution = 'unattributed', coalesce(after_step, 0), 0) AS after_step
    FROM (FROM processes WHERE step_id IS NULL) ASOF LEFT JOIN starts ON started_at >= began
)
SELECT attribution, after_step, count(*), min(process_id), max(process_id), min(started_at), max(started_at)
FROM loose GROUP BY ALL ORDER BY min(process_id)
