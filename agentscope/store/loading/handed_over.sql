-- Each process's first connection to a Unix socket that nothing in the run had bound.
SELECT c.process_id, c.address, p.exe, epoch_ns(min(c.ts))
FROM evidence_connections c JOIN evidence_processes p USING (process_id)
WHERE c.protocol = 'unix' AND c.direction = 'out' AND c.error IS NULL
  AND c.address NOT IN (
      SELECT name FROM evidence_events JOIN evidence_targets USING (target_id)
      WHERE kind = 'bind' AND error IS NULL
  )
GROUP BY ALL
ORDER BY 4, 2;
