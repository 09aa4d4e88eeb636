-- For each process of the chosen steps: how much it read of each file, and how much of its output can have
-- reached the step's result. Output is lost in /dev/null, in a file that the step made, and in a filter.
WITH chosen AS (
    FROM derived_events JOIN evidence_targets USING (target_id)
    WHERE step_id IN (SELECT unnest($steps::INTEGER[])) AND error IS NULL
), totals AS (
    SELECT step_id, process_id, sum(bytes) FILTER (kind = 'write') AS written
    FROM chosen SEMI JOIN derived_process_links USING (step_id, process_id) GROUP BY ALL
), lost AS (
    SELECT step_id, name FROM chosen JOIN totals USING (step_id, process_id)
    GROUP BY step_id, process_id, name, written
    HAVING name = '/dev/null' OR bool_or(kind IN ('create', 'truncate'))
        OR sum(bytes) FILTER (kind = 'read' AND type = 'pipe') > coalesce(written, 0)
), output AS (
    SELECT step_id, process_id, sum(bytes)::BIGINT AS output
    FROM chosen ANTI JOIN lost USING (step_id, name) WHERE kind = 'write' GROUP BY ALL
)
SELECT step_id, process_id, name AS path, coalesce(any_value(output), 0) AS output,
       coalesce(sum(bytes), 0)::BIGINT // greatest(count(*) FILTER (kind = 'open'), 1) AS size
FROM chosen LEFT JOIN output USING (step_id, process_id)
WHERE type = 'file' AND kind IN ('open', 'read') AND NOT regexp_matches(name, $unwanted)
GROUP BY ALL
