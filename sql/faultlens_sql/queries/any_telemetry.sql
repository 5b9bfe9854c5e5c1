-- One row if anything in the store has a trace id or a request id, and otherwise none.
SELECT 1 FROM stored.spans
UNION ALL SELECT 1 FROM stored.logs WHERE coalesce(trace_id, request_id) IS NOT NULL
UNION ALL SELECT 1 FROM stored.errors WHERE coalesce(trace_id, request_id) IS NOT NULL
LIMIT 1;
