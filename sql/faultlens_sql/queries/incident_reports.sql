-- One row per service that reported an error: when, how often, and in which traces.
SELECT service, min(ts) AS first_seen, max(ts) AS last_seen, count(DISTINCT occurrence) AS failures,
       bool_or(occurrence = $trace_id) AS has_the_trace
FROM stored.production_errors
WHERE signature = $signature AND ((repo = $repo) IS NOT FALSE OR occurrence = $trace_id)
GROUP BY service ORDER BY has_the_trace DESC NULLS LAST, failures DESC, service;
