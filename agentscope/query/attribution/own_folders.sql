-- The folders in which $agents wrote or read settings outside any step, and whether they made each one.
SELECT if(kind = 'mkdir', name, regexp_replace(name, '/[^/]*$', '')) AS folder,
       bool_or(kind = 'mkdir' AND error IS NULL) AS is_new
FROM evidence_events ANTI JOIN derived_event_links USING (event_id) JOIN evidence_targets USING (target_id)
WHERE process_id IN (SELECT unnest($agents::INTEGER[])) AND event_id NOT IN (SELECT unnest($linked::BIGINT[]))
  AND starts_with(name, '/')
  AND CASE WHEN kind = 'mkdir' THEN coalesce(error, 'EEXIST') = 'EEXIST'
           WHEN kind = 'open' THEN error IS NULL AND (access LIKE '%w' OR regexp_full_match(name, $settings))
           ELSE kind IN ('create', 'truncate') AND error IS NULL END
GROUP BY ALL
