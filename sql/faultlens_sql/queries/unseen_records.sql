-- One row per incoming record that the table lacks. The time range lets DuckDB skip old data.
SELECT * FROM incoming
ANTI JOIN (
    SELECT record_id FROM {table}
    WHERE time_ns BETWEEN (SELECT min(time_ns) FROM incoming) AND (SELECT max(time_ns) FROM incoming)
    UNION ALL
    SELECT record_id FROM {table} WHERE time_ns IS NULL
) USING (record_id)
QUALIFY row_number() OVER (PARTITION BY record_id ORDER BY batch) = 1
ORDER BY time_ns;
