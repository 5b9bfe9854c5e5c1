-- One row per span of a trace, oldest first. `is_within` says whether `$repo`'s readers may see it.
SELECT trace_id, span_id, parent_span_id, record_id, service, name, kind, is_error, time_ns, end_ns,
       run_id, attributes, resource, coalesce(commit_sha, version) AS release,
       stored.is_within($repo::VARCHAR, run_id, service) AS is_within
FROM stored.spans WHERE trace_id = $trace_id
ORDER BY time_ns, record_id;
