-- One row per span and log record of the traces, with the columns of its table.
SELECT 'spans' AS "table", * EXCLUDE (batch, run_id) FROM stored.spans
WHERE trace_id IN (SELECT unnest($trace_ids::VARCHAR[]))
UNION ALL BY NAME
SELECT 'logs' AS "table", * EXCLUDE (batch, run_id) FROM stored.logs
WHERE trace_id IN (SELECT unnest($trace_ids::VARCHAR[]))
ORDER BY time_ns, record_id;
