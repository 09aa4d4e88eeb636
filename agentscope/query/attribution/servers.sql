-- Those of $candidates that read what one of $agents wrote to a pipe, or accepted its connection.
WITH agents AS (SELECT unnest($agents::INTEGER[]) AS process_id),
     candidates AS (SELECT unnest($candidates::INTEGER[]) AS process_id)
SELECT process_id
FROM pipes SEMI JOIN candidates USING (process_id)
WHERE op = 'read' AND pipe IN (SELECT pipe FROM pipes SEMI JOIN agents USING (process_id) WHERE op = 'write')
UNION
SELECT process_id
FROM connections SEMI JOIN candidates USING (process_id)
WHERE direction = 'in' AND coalesce(nullif(local_port, 0)::VARCHAR, address) IN (
    SELECT coalesce(nullif(port, 0)::VARCHAR, address)
    FROM connections SEMI JOIN agents USING (process_id)
    WHERE direction = 'out'
)
