-- One row per error of a run that has the signature, those with a request's body first.
SELECT error_id AS record_id, trace_id, span_id, request_id, service, feature_flags, request,
       payload_fingerprint
FROM stored.errors
WHERE run_id = $run_id AND exception = 0 AND signature = $signature
ORDER BY (request ->> 'body') IS NULL, trace_id IS DISTINCT FROM $trace_id, rowid
LIMIT 20;
