-- One row per stored table whose rows belong to a case.
SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (database_oid, table_oid)
WHERE schema_name = 'stored' AND column_name = 'case_id';
