-- The project's code and the test frameworks that each process opened, in each step.
-- The folders above the workspace say nothing about what is in it.
WITH named AS (
    -- Python opens a module's compiled form first, even when there is none, and then may not open its source.
    SELECT target_id, name, name LIKE '%.pyc' AS compiled,
           regexp_replace(name, '__pycache__/([^/.]+)\.[^/]*\.pyc$', '\1.py') AS path,
           NOT regexp_matches(CASE WHEN starts_with(name, $workspace) AND $workspace <> '/'
                                   THEN './' || substr(name, length($workspace) + 1) ELSE name END, $library) AS is_code,
           concat(regexp_extract(name, $framework, 1), regexp_extract(name, $framework, 2),
                  regexp_extract(name, $framework, 3)) AS framework
    FROM evidence_targets
    WHERE regexp_matches(name, $loaded)
), chosen AS (
    SELECT *, is_code AND regexp_matches(
               CASE WHEN starts_with(path, $workspace) THEN substr(path, length($workspace))
                    ELSE regexp_extract(path, '(/[^/]*){1,2}$') END, $test_file) AS is_test
    FROM named WHERE is_code OR framework <> ''
), opens AS (
    FROM evidence_events JOIN chosen USING (target_id)
    WHERE kind = 'open' AND access IS DISTINCT FROM 'w' AND (error IS NULL OR compiled)
)
SELECT process_id, step_id,
       coalesce(min(event_id) FILTER (is_test AND error IS NULL), min(event_id)) AS event_id, min(ts) AS ts,
       coalesce(list(DISTINCT path) FILTER (is_test AND error IS NULL), []) AS tests,
       coalesce(list(DISTINCT path) FILTER (is_code AND NOT is_test AND error IS NULL), [])[:5000] AS sources,
       coalesce(list(DISTINCT framework) FILTER (framework <> '' AND NOT is_code AND error IS NULL), []) AS frameworks,
       bool_or(is_code AND compiled) AS imported
FROM $with_steps(opens)
GROUP BY process_id, step_id
