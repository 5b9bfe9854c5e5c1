-- At most one row: the trace of a request or of a run's test, a failed one if there is one.
-- Telemetry that arrived apart from the run counts if it is of the run's commit.
SELECT trace_id, request_id, test_name
FROM debug_facts
WHERE kind IN ('test', 'error', 'span', 'log') AND CASE
    WHEN $request_id::VARCHAR IS NOT NULL THEN request_id = $request_id
    ELSE coalesce(trace_id, request_id) IS NOT NULL
         AND stored.test_key(test_name) = stored.test_key($test_name)
         AND (run_id = $run_id OR commit_sha = (SELECT commit_sha FROM runs WHERE run_id = $run_id))
END
ORDER BY trace_id IS NULL, (run_id = $run_id) IS NOT TRUE, error_code IS NULL,
         trace_id NOT IN (SELECT trace_id FROM stored.spans WHERE is_error), ts DESC, trace_id
LIMIT 1;
