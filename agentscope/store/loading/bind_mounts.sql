-- A file that a container reaches through a bind mount is the host's. It gets a target with the host's path as
-- its name, so that the analysis sees one file, which keeps the path seen inside for the public views.
CREATE OR REPLACE TEMP TABLE in_mounts AS
WITH used AS (
    SELECT DISTINCT container_id, unnest([target_id, second_id]) AS target_id
    FROM staged JOIN serials USING (process)
    WHERE ts >= $since AND container_id IN (SELECT container_id FROM evidence_mounts WHERE type = 'bind')
), innermost AS (
    SELECT container_id, target_id, m.type, rtrim(m.path, '/') AS outer_folder,
           rtrim(m.inside_name, '/') AS inner_folder
    FROM used JOIN target_drafts t USING (target_id) JOIN evidence_mounts m USING (container_id)
    WHERE t.type IN ('file', 'directory', 'device') AND starts_with(t.name || '/', rtrim(m.inside_name, '/') || '/')
    QUALIFY row_number() OVER (PARTITION BY container_id, target_id ORDER BY length(m.inside_name) DESC) = 1
)
FROM innermost WHERE type = 'bind';

INSERT INTO host_targets
SELECT $last_target + row_number() OVER (ORDER BY target_id, outer_folder, inner_folder), *
FROM (
    SELECT target_id, outer_folder, inner_folder FROM in_mounts
    EXCEPT SELECT target_id, outer_folder, inner_folder FROM host_targets
);

INSERT INTO mounted_targets
SELECT container_id, target_id, host_id FROM in_mounts JOIN host_targets USING (target_id, outer_folder, inner_folder);

INSERT INTO target_drafts
SELECT t.* REPLACE (
    host_id AS target_id,
    coalesce(nullif(outer_folder || t.name[length(inner_folder) + 1:], ''), '/') AS name,
    hex(outer_folder) || raw_name[2 * strlen(inner_folder) + 1:] AS raw_name,
    t.name AS inside_name
)
FROM host_targets JOIN target_drafts t USING (target_id)
WHERE host_id > $last_target;
