-- One row per column of the given views, in order.
SELECT table_name AS view, column_name AS name, data_type AS type FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = 'main'
  AND table_name IN (SELECT unnest($views::VARCHAR[]))
ORDER BY table_name, column_index;
