-- Each process's first connection to a Unix socket that nothing in the run had bound, or to a remote engine.
WITH peers AS (
    SELECT process_id, ts, protocol = 'tcp' AS is_remote, concat_ws(':', address, port) AS address
    FROM evidence_connections JOIN evidence_processes USING (process_id)
    WHERE direction = 'out' AND error IS NULL AND CASE protocol
        WHEN 'tcp' THEN list_contains($ports, port) OR (regexp_full_match(exe, $client) AND port <> 53)
        WHEN 'unix' THEN address NOT IN (
            SELECT name FROM action_events JOIN evidence_targets USING (target_id)
            WHERE kind = 'bind' AND error IS NULL
        )
    END
    UNION ALL
    SELECT parent_id, started_at, true, 'ssh' FROM evidence_processes
    WHERE argv[-1] LIKE '%dial-stdio' AND exe LIKE '%/ssh'
)
SELECT process_id, is_remote, address, exe, argv, epoch_ns(min(ts)), epoch_ns(ended_at)
FROM peers JOIN evidence_processes USING (process_id)
GROUP BY ALL
ORDER BY 6, 3;
