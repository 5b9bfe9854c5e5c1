-- One row per error of a trace or, lacking one, of a request.
SELECT span_id, test_name, request_id, service, type, message, ts
FROM correlated_errors
WHERE CASE WHEN $trace_id::VARCHAR IS NULL THEN request_id = $request_id ELSE trace_id = $trace_id END
  AND stored.is_within($repo::VARCHAR, run_id, service)
ORDER BY ts, error_id;
