-- The first thing that happened to each path that may be a folder, which tells whether it was there before.
SELECT path, arg_min(change, event_id)
FROM $file_changes
WHERE kind IN ('mkdir', 'rmdir', 'rename') AND ($step::INTEGER IS NULL OR step_id >= $step OR ts >= $since::TIMESTAMP)
GROUP BY path
