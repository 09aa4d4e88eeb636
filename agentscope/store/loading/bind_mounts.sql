-- A file that a container reaches through a bind mount is the host's. Its target gets the host's path as its
-- name, so that the analysis sees one file, and keeps the path seen inside for the public views.
CREATE TEMP TABLE mounted_targets AS
WITH used AS (
    SELECT DISTINCT container_id, unnest([target_id, second_id]) AS target_id
    FROM staged JOIN serials USING (process)
    WHERE container_id IN (SELECT container_id FROM evidence_mounts WHERE type = 'bind')
), innermost AS (
    SELECT container_id, target_id, m.type, rtrim(m.path, '/') AS outer_folder,
           rtrim(m.inside_name, '/') AS inner_folder
    FROM used JOIN target_drafts t USING (target_id) JOIN evidence_mounts m USING (container_id)
    WHERE t.type IN ('file', 'directory', 'device') AND starts_with(t.name || '/', rtrim(m.inside_name, '/') || '/')
    QUALIFY row_number() OVER (PARTITION BY container_id, target_id ORDER BY length(m.inside_name) DESC) = 1
)
SELECT *, (SELECT max(target_id) FROM target_drafts)
          + dense_rank() OVER (ORDER BY target_id, outer_folder, inner_folder) AS host_id
FROM innermost WHERE type = 'bind';

INSERT INTO target_drafts
SELECT DISTINCT t.* REPLACE (
    host_id AS target_id,
    coalesce(nullif(outer_folder || t.name[length(inner_folder) + 1:], ''), '/') AS name,
    hex(outer_folder) || raw_name[2 * strlen(inner_folder) + 1:] AS raw_name,
    t.name AS inside_name
)
FROM mounted_targets JOIN target_drafts t USING (target_id);

UPDATE staged SET target_id = host_id FROM serials p JOIN mounted_targets m USING (container_id)
WHERE p.process = staged.process AND m.target_id = staged.target_id;

UPDATE staged SET second_id = host_id FROM serials p JOIN mounted_targets m USING (container_id)
WHERE p.process = staged.process AND m.target_id = staged.second_id;
