-- Hides each table behind a temporary one that has only the rows of one task, so that every view and query shows
-- that task as if it were the whole run. Ids do not change. DuckDB looks for a name in `temp` first, even in a view.

CREATE TEMP TABLE derived_tasks AS FROM $whole.derived_tasks WHERE task_id = $task;

CREATE TEMP TABLE derived_steps AS FROM $whole.derived_steps WHERE task_id = $task;

CREATE TEMP TABLE derived_step_links AS FROM $whole.derived_step_links SEMI JOIN derived_steps USING (step_id);

CREATE TEMP TABLE derived_event_links AS FROM $whole.derived_event_links SEMI JOIN derived_steps USING (step_id);

CREATE TEMP TABLE own_processes AS SELECT process_id FROM $whole.derived_process_links WHERE task_id = $task;

CREATE TEMP TABLE ancestors AS SELECT unnest(ancestor_ids) AS process_id FROM derived_tasks;

CREATE TEMP TABLE evidence_processes AS
FROM $whole.evidence_processes WHERE process_id IN (FROM own_processes UNION ALL FROM ancestors) ORDER BY process_id;

CREATE TEMP TABLE derived_process_links AS
FROM $whole.derived_process_links SEMI JOIN evidence_processes USING (process_id);

-- Of the harness's events, the task has those of its steps, and those in its place while it lasted.
CREATE TEMP TABLE evidence_events AS
FROM $whole.evidence_events SEMI JOIN own_processes USING (process_id)
UNION ALL
SELECT e.* FROM $whole.evidence_events e SEMI JOIN ancestors USING (process_id), derived_tasks
WHERE ts BETWEEN $start AND $end AND (
    event_id IN (SELECT event_id FROM derived_event_links)
    OR list_contains(runner_ids, process_id)
    OR (container_id IS NULL AND target_id IN (SELECT target_id FROM $whole.evidence_targets WHERE starts_with(name, $folder)))
)
ORDER BY event_id;

CREATE TEMP TABLE evidence_targets AS
FROM $whole.evidence_targets
WHERE target_id IN (SELECT unnest([target_id, second_id]) FROM evidence_events UNION ALL SELECT 0) ORDER BY target_id;

CREATE TEMP TABLE evidence_connections AS
FROM $whole.evidence_connections SEMI JOIN evidence_events USING (event_id) ORDER BY event_id;

CREATE TEMP TABLE evidence_model_calls AS
FROM $whole.evidence_model_calls
WHERE process_id IN (FROM own_processes) OR (process_id IN (FROM ancestors) AND started_at BETWEEN $start AND $end);

CREATE TEMP TABLE evidence_outputs AS FROM $whole.evidence_outputs SEMI JOIN own_processes USING (process_id);

-- An image that the harness built beforehand hides none of the task's work.
CREATE TEMP TABLE evidence_gaps AS
FROM $whole.evidence_gaps
WHERE process_id IN (FROM own_processes) OR (
    (process_id IS NULL OR process_id IN (FROM ancestors))
    AND (started_at > $end AND NOT list_contains(hides, 'transcript') OR ended_at < $start) IS NOT true
    AND (kind = 'daemon' AND started_at < $start) IS NOT true
);

CREATE TEMP TABLE evidence_containers AS
SELECT * REPLACE (CASE WHEN process_id IN (FROM own_processes) THEN process_id END AS process_id)
FROM $whole.evidence_containers
WHERE process_id IN (FROM own_processes) OR container_id IN (SELECT container_id FROM evidence_processes);

CREATE TEMP TABLE evidence_mounts AS FROM $whole.evidence_mounts SEMI JOIN evidence_containers USING (container_id);

-- The first version of a path is how the task found it. What others did to it later came from outside.
CREATE TEMP TABLE evidence_versions AS
WITH near AS (
    SELECT *, (process_id IN (FROM own_processes)
               OR (process_id IN (FROM ancestors) AND ts BETWEEN $start AND $end)) IS true AS is_own,
           row_number() OVER (PARTITION BY container_id, path ORDER BY version_id) = 1 AS is_first
    FROM $whole.evidence_versions
    WHERE container_id IN (SELECT container_id FROM evidence_containers)
       OR (container_id IS NULL AND (starts_with(path, $folder) OR path IN (SELECT name FROM evidence_targets)))
)
SELECT * EXCLUDE (is_own, is_first) REPLACE (CASE WHEN is_own THEN process_id END AS process_id)
FROM near
WHERE is_own OR is_first OR ts <= $end
QUALIFY is_own OR (lead(ts < $start AND NOT is_own) OVER (PARTITION BY container_id, path ORDER BY version_id)) IS NOT true
ORDER BY version_id;

CREATE TEMP TABLE evidence_contents AS FROM $whole.evidence_contents SEMI JOIN evidence_versions USING (hash);

CREATE TEMP TABLE repositories AS
SELECT DISTINCT repository FROM $whole.evidence_refs
WHERE process_id IN (FROM own_processes)
   OR CASE WHEN starts_with(repository, '/') THEN starts_with($folder, work_tree || '/')
           ELSE repository[:12] IN (SELECT container_id[:12] FROM evidence_containers) END;

-- A ref starts where the harness's set-up left it.
CREATE TEMP TABLE evidence_refs AS
WITH refs AS (
    SELECT *, (process_id IN (FROM own_processes)) IS true AS is_own, (ts >= $start) IS NOT true AS is_prior
    FROM $whole.evidence_refs SEMI JOIN repositories USING (repository)
)
SELECT * EXCLUDE (is_own, is_prior) REPLACE (
    CASE WHEN NOT is_prior THEN ts END AS ts, CASE WHEN NOT is_prior THEN old_target END AS old_target,
    CASE WHEN is_own AND NOT is_prior THEN event_id END AS event_id,
    CASE WHEN is_own AND NOT is_prior THEN process_id END AS process_id,
    coalesce(work_tree, CASE WHEN is_prior THEN max(work_tree) OVER (PARTITION BY repository, ref) END) AS work_tree
)
FROM refs
WHERE is_own OR is_prior OR ts <= $end
QUALIFY NOT is_prior OR position = max(position) OVER (PARTITION BY repository, ref, is_prior)
ORDER BY position;

CREATE TEMP TABLE evidence_commits AS
SELECT c.* REPLACE (
    CASE WHEN own.process_id IS NOT NULL THEN event_id END AS event_id,
    CASE WHEN own.process_id IS NOT NULL THEN ts END AS ts, own.process_id AS process_id
)
FROM $whole.evidence_commits c SEMI JOIN repositories USING (repository)
LEFT JOIN own_processes own ON own.process_id = c.process_id;

CREATE TEMP TABLE evidence_commit_files AS FROM $whole.evidence_commit_files SEMI JOIN repositories USING (repository);

CREATE TEMP TABLE evidence_revisions AS FROM $whole.evidence_revisions SEMI JOIN own_processes USING (process_id);

CREATE TEMP TABLE evidence_revision_lines AS
FROM $whole.evidence_revision_lines SEMI JOIN evidence_revisions USING (commit_id);

-- Contents are kept in the run's workspace and in its containers' own, and nowhere else.
CREATE TEMP TABLE evidence_run AS
SELECT r.* REPLACE (
    coalesce(t.workspace, r.workspace) AS workspace, coalesce(t.workspace, r.cwd) AS cwd, $baseline AS baseline,
    NULL::INTEGER AS exit_code,
    has_contents AND (backend = 'none' OR t.workspace IS NULL OR starts_with($folder, r.workspace || '/')
                      OR t.workspace IN (SELECT workspace FROM evidence_containers)) AS has_contents
)
FROM $whole.evidence_run r, derived_tasks t;

CREATE TEMP TABLE derived_changes AS FROM $whole.derived_changes WHERE task_id = $task;

CREATE TEMP TABLE derived_inferred_versions AS
FROM $whole.derived_inferred_versions WHERE version_id IN (SELECT unnest([before_id, after_id]) FROM derived_changes);

CREATE TEMP TABLE derived_inferred_contents AS
FROM $whole.derived_inferred_contents SEMI JOIN derived_inferred_versions USING (hash);

CREATE TEMP TABLE derived_version_links AS
FROM $whole.derived_version_links
WHERE version_id IN (SELECT version_id FROM evidence_versions WHERE process_id IS NOT NULL
                     UNION ALL SELECT version_id FROM derived_inferred_versions);

CREATE TEMP TABLE derived_test_runs AS FROM $whole.derived_test_runs WHERE task_id = $task;

CREATE TEMP TABLE derived_claims AS FROM $whole.derived_claims WHERE task_id = $task;

CREATE TEMP TABLE derived_findings AS FROM $whole.derived_findings WHERE task_id = $task;

CREATE TEMP TABLE derived_gaps AS FROM $whole.derived_gaps WHERE coalesce(task_id, $task) = $task;

CREATE TEMP TABLE derived_scope AS
SELECT * REPLACE (NULL::INTEGER AS task_id) FROM $whole.derived_scope WHERE task_id = $task;
