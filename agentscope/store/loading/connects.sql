-- A non-blocking connect takes the outcome that was reported later, or succeeds if bytes then flowed.
WITH by_socket AS (
    SELECT s.rowid AS row, s.ts, s.kind, s.error, t.inode
    FROM staged s JOIN target_drafts t USING (target_id)
    WHERE s.kind IN ($connect, $connect_result, $send, $receive)
)
SELECT attempt.row, attempt.ts, outcome.error
FROM (FROM by_socket WHERE kind = $connect AND error = $in_progress) attempt
ASOF JOIN (FROM by_socket WHERE kind <> $connect) outcome
    ON outcome.inode = attempt.inode AND outcome.ts >= attempt.ts
