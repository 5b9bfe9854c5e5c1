-- One row per log record near a failure: those of its trace or request, and then those without
-- either that its service wrote within `$seconds` of it. The nearest `$limit`, in order of time.
WITH near AS (
    SELECT ts, service, severity, body, span_id, record_id,
           abs(epoch(ts) - epoch($moment::TIMESTAMP)) AS distance,
           CASE WHEN $trace_id::VARCHAR IS NULL THEN request_id = $request_id
                ELSE trace_id = $trace_id END IS TRUE AS linked
    FROM correlated_logs
    WHERE CASE WHEN linked THEN (test_name <> $test_name) IS NOT TRUE
               ELSE coalesce(trace_id, request_id) IS NULL AND service = $service
                    AND distance <= $seconds END
      AND stored.is_within($repo::VARCHAR, run_id, service)
    ORDER BY linked DESC, distance, ts, record_id
    LIMIT $limit
)
SELECT ts, service, severity, body, span_id, linked FROM near ORDER BY ts, record_id;
