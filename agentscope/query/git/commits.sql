SELECT c.*, coalesce(listed, []) AS files
FROM derived_commits c
LEFT JOIN (
    SELECT repository, commit_id, list(f ORDER BY path) AS listed FROM evidence_commit_files f GROUP BY ALL
) USING (repository, commit_id)
WHERE event_id IS NOT NULL
ORDER BY event_id
