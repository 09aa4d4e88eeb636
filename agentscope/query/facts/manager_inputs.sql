-- Settings and manifests that a package manager read after they had been written in the run.
WITH chosen AS (
    SELECT target_id, name AS path FROM evidence_targets WHERE regexp_full_match(name, $wanted)
), reads AS (
    SELECT path, process_id, max(event_id) AS event_id
    FROM evidence_events JOIN chosen USING (target_id)
    WHERE kind = 'open' AND error IS NULL AND process_id IN (SELECT unnest($managers::INTEGER[]))
    GROUP BY ALL
), writes AS (
    SELECT path, process_id, step_id, min(event_id) AS event_id
    FROM $actions e JOIN chosen ON chosen.target_id = if(kind IN ('rename', 'link'), second_id, e.target_id)
    WHERE kind IN ('create', 'truncate', 'write', 'rename', 'link') AND error IS NULL
    GROUP BY ALL
)
SELECT reads.process_id AS reader_id, path, regexp_full_match(path, $settings) AS is_settings,
       writes.process_id AS writer_id, writes.step_id
FROM reads JOIN writes USING (path)
WHERE writes.event_id < reads.event_id AND writes.process_id <> reads.process_id
ORDER BY writes.event_id
