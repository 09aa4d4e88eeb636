-- How many package files each of these processes read.
SELECT process_id, count(DISTINCT name) AS packages, sum(bytes)::BIGINT AS bytes
FROM evidence_events JOIN evidence_targets USING (target_id)
WHERE kind = 'read' AND bytes > 0 AND regexp_full_match(name, $packages)
  AND process_id IN (SELECT unnest($processes::INTEGER[]))
GROUP BY process_id
