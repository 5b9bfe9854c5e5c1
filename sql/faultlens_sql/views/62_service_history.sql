-- One row per error signature of a repository. Most stay the same from one version to the next.
CREATE OR REPLACE VIEW incidents AS
SELECT repo, signature, max(signature_version) AS signature_version,
       min(ts) AS first_seen, max(ts) AS last_seen,
       -- A span and a log of one trace report one failure, as do the attempts of one test.
       count(DISTINCT coalesce(trace_id, request_id,
                               CASE WHEN source = 'test' THEN run_id || test_name END,
                               error_id)) AS occurrences,
       arg_max(error_id, (ts, error_id)) AS last_error_id,
       arg_max(type, (ts, error_id)) AS type, arg_max(message, (ts, error_id)) AS message,
       arg_min(commit_sha, ts) AS first_commit, arg_max(commit_sha, ts) AS last_commit,
       arg_min(version, ts) AS first_version, arg_max(version, ts) AS last_version,
       list_sort(list_distinct(list(service))) AS services,
       list_sort(list_distinct(list(source))) AS sources,
       count(DISTINCT test_name) AS tests
FROM (
    SELECT e.* REPLACE (coalesce(s.repo, e.repo) AS repo,
                        CASE WHEN (s.repo <> e.repo) IS NOT TRUE THEN commit_sha END AS commit_sha)
    FROM correlated_errors e LEFT JOIN services s USING (service)
)
GROUP BY repo, signature;

-- One row per service and version. A request is a span through which work entered the service, so
-- a failure counts once however many inner spans it passed through.
CREATE OR REPLACE VIEW service_health AS
WITH marked AS (
    SELECT s.repo, s.service, s.version, s.ts, s.is_error, s.duration_ms,
           s.kind IN ('server', 'consumer') OR NOT EXISTS (
               FROM stored.spans p
               WHERE p.trace_id = s.trace_id AND p.span_id = s.parent_span_id
                 AND p.service IS NOT DISTINCT FROM s.service
           ) AS is_request
    FROM spans s
)
SELECT repo, service, version, count(*) FILTER (is_request) AS requests,
       count(*) FILTER (is_request AND is_error) AS errors,
       errors / nullif(requests, 0) AS error_rate,
       quantile_disc(duration_ms, 0.5) FILTER (is_request) AS p50_ms,
       quantile_disc(duration_ms, 0.95) FILTER (is_request) AS p95_ms,
       quantile_disc(duration_ms, 0.99) FILTER (is_request) AS p99_ms,
       count(*) AS spans, count(*) FILTER (is_error) AS error_spans,
       min(ts) AS first_seen, max(ts) AS last_seen
FROM marked GROUP BY repo, service, version;
