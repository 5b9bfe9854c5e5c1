-- One row per request that passed and kind of span that its service made for it, its own included.
-- Of each operation there are the latest `$most` requests, and as many from all of the period.
-- `own_ms` leaves out the time of a span's children, which may be another service's.
-- `$traces` count as the repository's own, under whichever one they were first stored.
WITH own AS (
    SELECT * REPLACE (coalesce($repo, repo) AS repo) FROM stored.requests
    WHERE CASE WHEN $repo::VARCHAR IS NULL THEN origin = 'telemetry' AND repo IS NOT NULL
               ELSE (repo = $repo) IS NOT FALSE
                    OR trace_id IN (SELECT unnest($traces::VARCHAR[])) END
), picked AS MATERIALIZED (
    SELECT repo, service, name, record_id, run_id, trace_id, time_ns, end_ns, version, commit_sha,
           min(time_ns) OVER (PARTITION BY repo, service, release) AS released_ns
    FROM own
    WHERE time_ns BETWEEN $since_ns AND $until_ns AND end_ns >= time_ns AND NOT is_error
    WINDOW operation AS (PARTITION BY repo, service, name)
    QUALIFY count(*) OVER operation >= $least
        AND least(row_number() OVER (operation ORDER BY time_ns DESC),
                  row_number() OVER (operation ORDER BY hash(record_id))) <= $most
), spans AS MATERIALIZED (
    SELECT trace_id, span_id, parent_span_id, service, name, time_ns, end_ns, path, line,
           coalesce(attributes ->> '$."db.query.text"', attributes ->> '$."db.statement"', '')
               AS statement,
           TRY_CAST(coalesce(attributes ->> '$."http.response.status_code"',
                             attributes ->> '$."http.status_code"') AS INTEGER) AS status, record_id
    FROM stored.spans SEMI JOIN picked USING (trace_id) WHERE time_ns >= $since_ns
), children AS (
    SELECT trace_id, parent_span_id AS span_id, sum(end_ns - time_ns) AS ns FROM spans GROUP BY ALL
)
SELECT r.repo, r.service, r.name AS operation, r.record_id, r.run_id, r.trace_id, r.time_ns,
       r.released_ns, r.version, r.commit_sha, (r.end_ns - r.time_ns) / 1e6 AS ms,
       s.name AS span, regexp_replace(s.statement, '\b\d+\b', '0', 'g') AS statement,
       count(*) AS times, min(s.path) AS path, arg_min(s.line, s.path) AS line,
       sum(greatest(s.end_ns - s.time_ns - coalesce(c.ns, 0), 0))::DOUBLE / 1e6 AS own_ms
FROM picked r
-- A refusal is quick, and says nothing of how long the work takes.
SEMI JOIN (FROM spans WHERE coalesce(status, 200) < 300) USING (record_id)
JOIN spans s ON s.trace_id = r.trace_id AND s.service IS NOT DISTINCT FROM r.service
            AND s.time_ns BETWEEN r.time_ns AND r.end_ns
LEFT JOIN children c ON c.trace_id = s.trace_id AND c.span_id = s.span_id
GROUP BY ALL;
