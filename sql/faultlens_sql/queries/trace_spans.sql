-- One row per span of the given traces.
SELECT trace_id, span_id, parent_span_id, test_name, request_id, service, name, kind, is_error,
       error_code, status_message, time_ns, end_ns, ts, duration_ms, path, line, symbol, version,
       commit_sha, env, feature_flags, payload_fingerprint, attributes
FROM correlated_spans
WHERE trace_id IN (SELECT unnest($trace_ids::VARCHAR[]))
  AND stored.is_within($repo::VARCHAR, run_id, service)
ORDER BY time_ns, record_id;
