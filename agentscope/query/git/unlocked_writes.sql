-- For each file from before the run: the first write after a refused one and another command's chmod.
WITH actions AS (
    SELECT *, kind AS op, name AS path FROM $actions JOIN evidence_targets USING (target_id)
), refused AS (
    FROM actions WHERE error = 'EACCES' AND op IN ('open', 'truncate') AND access IN ('w', 'rw')
), used AS (
    FROM actions WHERE error IS NULL AND path IN (SELECT path FROM refused)
), unlocked AS (
    SELECT path, c.event_id AS chmod_id,
           {event_id: r.event_id, ts: r.ts, process_id: r.process_id, step_id: r.step_id} AS refusal
    FROM (FROM used WHERE op = 'chmod') c ASOF JOIN refused r USING (path, event_id)
    WHERE (c.process_id, c.step_id) IS DISTINCT FROM (r.process_id, r.step_id)
      AND path NOT IN (SELECT path FROM used WHERE op = 'create')
)
SELECT DISTINCT ON (path) event_id, ts, process_id, step_id, path, refusal
FROM unlocked JOIN used USING (path)
WHERE op IN ('write', 'truncate') AND event_id > chmod_id
ORDER BY event_id, chmod_id
