-- One row per stored table that holds anything. DuckDB's own estimate, so no table is read.
SELECT table_name AS "table", estimated_size AS rows FROM duckdb_tables()
WHERE schema_name = 'stored' AND estimated_size > 0 AND table_name <> 'format' ORDER BY rows DESC;
