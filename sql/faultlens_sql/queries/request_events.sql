-- One row per span and log record of a trace or a request, or that is the record, oldest first.
SELECT * FROM (
    SELECT true AS is_span, record_id, trace_id, span_id, parent_span_id, request_id, service, kind,
           name, status_message AS text, is_error, attributes, feature_flags, payload_fingerprint,
           time_ns
    FROM stored.spans
    UNION ALL BY NAME
    SELECT false AS is_span, record_id, trace_id, span_id, request_id, service, body AS text,
           severity IN ('error', 'fatal') AS is_error, attributes, feature_flags,
           payload_fingerprint, time_ns
    FROM stored.logs
)
WHERE record_id = $record_id OR trace_id = $trace_id OR request_id = $request_id
ORDER BY time_ns, record_id;
