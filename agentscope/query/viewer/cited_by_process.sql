-- The cited events in scope, one for each process and target. A finding's file or network event
-- gets a row of its own in the tree.
SELECT process_id, event_id, rank, rank > 0 AND kind NOT IN ('fork', 'exec', 'exit') AS has_row
FROM cited_events
WHERE $scope
QUALIFY row_number() OVER (PARTITION BY process_id, target_id, has_row ORDER BY rank DESC, event_id) = 1
ORDER BY event_id
