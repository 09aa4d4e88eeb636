-- The public views, in the order in which they are defined, with their columns.
SELECT table_name, list((column_name, lower(data_type)) ORDER BY column_index)
FROM duckdb_columns() JOIN (SELECT view_oid AS table_oid FROM duckdb_views()) USING (table_oid)
WHERE database_name = 'memory' AND NOT internal AND NOT regexp_matches(table_name, '^(evidence|derived)_')
GROUP BY table_name ORDER BY min(table_oid)
