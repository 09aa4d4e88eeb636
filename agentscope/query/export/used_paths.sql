-- Paths that really exist on the recorded machine: programs, and the folders in which something succeeded.
SELECT DISTINCT path, is_program FROM (
    SELECT unnest([exe, script]) AS path, true AS is_program FROM evidence_processes
    UNION ALL
    SELECT cwd, false FROM evidence_processes
    UNION ALL
    SELECT unnest([cwd, workspace, home]), false FROM evidence_run
    UNION ALL
    SELECT cwd, false FROM derived_steps
    UNION ALL
    SELECT regexp_extract(name, '^((?:/[^/]+){1,3})/', 1), false FROM evidence_targets
    WHERE target_id IN (SELECT target_id FROM evidence_events WHERE error IS NULL)
)
WHERE path LIKE '/%' AND path NOT LIKE '/memfd:%'
ORDER BY ALL
