-- One row per service whose requests began to fail more often within its last `$window_ns`, with
-- the counts on each side of the request that divides them best. `evidence` is the G statistic:
-- twice the log of how much likelier the counts are under two rates than under one.
WITH requests AS (
    SELECT b.repo, s.service, s.run_id, s.record_id, s.trace_id, s.name, s.status_message,
           s.is_error, b.written_ns,
           -- A clock that runs ahead must not drag the window with it.
           least(s.time_ns, b.written_ns) AS time_ns
    FROM stored.spans s JOIN stored.batches b USING (batch)
    WHERE b.origin = 'telemetry' AND b.repo IS NOT NULL AND s.test_name IS NULL
      AND b.written_ns >= $now_ns - $window_ns - $baseline_ns
      AND (s.kind IN ('server', 'consumer') OR s.parent_span_id IS NULL)
), aged AS (
    SELECT *, max(time_ns) OVER (PARTITION BY repo, service) - time_ns AS age_ns FROM requests
    QUALIFY age_ns <= $window_ns + $baseline_ns
), splits AS (
    SELECT *, count(*) OVER later AS requests, count(*) FILTER (is_error) OVER later AS errors,
           count(*) OVER whole AS total, count(*) FILTER (is_error) OVER whole AS total_errors,
           total - requests AS requests_before, total_errors - errors AS errors_before
    FROM aged
    WINDOW whole AS (PARTITION BY repo, service),
           later AS (PARTITION BY repo, service ORDER BY time_ns DESC, record_id
                     ROWS UNBOUNDED PRECEDING)
), jumps AS (
    SELECT repo, service, time_ns, requests, errors, requests_before, errors_before,
           2 * (stored.log_likelihood(errors, requests)
                + stored.log_likelihood(errors_before, requests_before)
                - stored.log_likelihood(total_errors, total)) AS evidence
    FROM splits
    WHERE is_error AND age_ns <= $window_ns AND errors >= $min_errors AND requests_before > 0
      AND errors * requests_before >= $factor * errors_before * requests
    QUALIFY row_number() OVER (PARTITION BY repo, service ORDER BY evidence DESC, time_ns) = 1
), culprits AS (
    -- Of the requests that failed since, the commonest kind, and its latest instance.
    SELECT j.repo, j.service, e.signature, r.name, max(r.written_ns) AS written_ns,
           arg_max({'run_id': coalesce(e.run_id, r.run_id), 'trace_id': r.trace_id,
                    'record_id': r.record_id, 'message': r.status_message}, r.time_ns) AS latest
    FROM jumps j
    JOIN requests r ON r.repo = j.repo AND r.service IS NOT DISTINCT FROM j.service
                   AND r.is_error AND r.time_ns >= j.time_ns
    LEFT JOIN (
        SELECT e.run_id, e.trace_id, e.service, e.signature, b.repo
        FROM stored.errors e JOIN stored.batches b USING (batch)
        WHERE e.exception = 0 AND b.origin = 'telemetry'
    ) e ON e.trace_id = r.trace_id AND e.repo = r.repo AND e.service IS NOT DISTINCT FROM r.service
    GROUP BY j.repo, j.service, e.signature, r.name
    QUALIFY row_number() OVER (
        PARTITION BY j.repo, j.service ORDER BY count(*) DESC, e.signature, r.name) = 1
)
SELECT j.* EXCLUDE (time_ns), c.signature, c.name, c.written_ns, unnest(c.latest)
FROM jumps j JOIN culprits c ON c.repo = j.repo AND c.service IS NOT DISTINCT FROM j.service
WHERE evidence >= $min_evidence
ORDER BY evidence DESC;
