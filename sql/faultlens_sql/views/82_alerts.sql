-- One row per time that a new error or a jump in the error rate called for a case.
CREATE OR REPLACE VIEW alerts AS
SELECT from_ns(b.written_ns) AS ts, b.repo, a.kind, a.service, a.signature, a.case_id, a.detail
FROM stored.alerts a JOIN stored.batches b USING (batch);

-- Of so many failures in so many tries, at the rate that fits them best.
CREATE OR REPLACE MACRO stored.log_likelihood(failures, tries) AS
    CASE WHEN failures IN (0, tries) THEN 0
         ELSE failures * ln(failures / tries) + (tries - failures) * ln(1 - failures / tries) END;

-- One row per report of an error outside a test run. Its repository is the one that it was
-- delivered for, or that the settings name: what a sender says of a service moves nothing here.
CREATE OR REPLACE VIEW stored.production_errors AS
SELECT coalesce(b.repo, s.repo) AS repo, e.service, e.signature, e.type, e.message,
       coalesce(e.version, left(e.commit_sha, 10)) AS release,
       from_ns(coalesce(e.time_ns, b.written_ns)) AS ts,
       -- A span and a log of one trace report one failure.
       coalesce(e.trace_id, e.request_id, e.error_id) AS occurrence
FROM stored.errors e JOIN stored.batches b USING (batch) LEFT JOIN stored.services s USING (service)
ANTI JOIN stored.test_records t ON t.run_id = e.run_id
WHERE e.exception = 0 AND e.test_name IS NULL;

-- The HTTP status in a record's attributes, if it is a server error.
CREATE OR REPLACE MACRO stored.server_error(attributes) AS nullif(regexp_extract(attributes,
    '"(?:http\.response\.status_code|http\.status_code|(?:res\.)?statusCode|status|status_code)": ?"?(5\d\d)\b',
    1), '');

-- One row per sign of failure outside a test run that came with no exception: a request that
-- failed, an error in a log, or a metric of requests that failed. A blanket handler leaves only these.
CREATE OR REPLACE VIEW stored.production_failures AS
WITH signs AS (
    SELECT batch, run_id, service, time_ns, 'span' AS source,
           coalesce(trace_id, record_id) AS occurrence,
           name || coalesce(' gave ' || stored.server_error(attributes), ' failed') AS headline
    FROM stored.spans
    WHERE test_name IS NULL AND (kind IN ('server', 'consumer') OR parent_span_id IS NULL)
      AND (is_error OR stored.server_error(attributes) IS NOT NULL)
    UNION ALL
    SELECT batch, run_id, service, time_ns, 'log', coalesce(trace_id, request_id, record_id),
           coalesce('A request gave ' || stored.server_error(attributes), 'An error was logged')
    FROM stored.logs l
    ANTI JOIN stored.errors e ON e.batch = l.batch AND e.source = 'log'
                             AND e.time_ns IS NOT DISTINCT FROM l.time_ns
    WHERE test_name IS NULL AND (stored.server_error(attributes) IS NOT NULL
        -- A build's log has errors too.
        OR severity IN ('error', 'fatal')
           AND batch IN (SELECT batch FROM stored.batches WHERE origin = 'telemetry'))
    UNION ALL
    SELECT batch, run_id, service, time_ns, 'metric', attributes,
           'Metrics count requests that gave ' || stored.server_error(attributes)
    FROM stored.metric_points
    WHERE name LIKE 'http.server.%' AND stored.server_error(attributes) IS NOT NULL
      AND coalesce(count, int_value, value) > 0
), placed AS (
    SELECT coalesce(b.repo, s.repo) AS repo, f.service, f.source, f.headline, f.occurrence,
           from_ns(coalesce(f.time_ns, b.written_ns)) AS ts
    FROM signs f JOIN stored.batches b USING (batch) LEFT JOIN stored.services s USING (service)
    ANTI JOIN stored.test_records t ON t.run_id = f.run_id
)
SELECT p.* FROM placed p
ANTI JOIN stored.production_errors e
    ON e.occurrence = p.occurrence AND e.repo IS NOT DISTINCT FROM p.repo
-- A span says more than a log of the same request.
QUALIFY source = max(source) OVER (PARTITION BY repo, service, occurrence);

-- One row per span through which work entered a service, outside a test.
CREATE OR REPLACE VIEW stored.requests AS
SELECT s.*, b.repo, b.origin, b.written_ns, coalesce(s.commit_sha, s.version) AS release,
       TRY_CAST(nullif(regexp_extract(s.attributes,
           '"http\.(?:response\.)?status_code": ?"?(\d{3})\b', 1), '') AS INTEGER) AS status,
       coalesce(status >= 500, s.is_error) AS failed
FROM stored.spans s JOIN stored.batches b USING (batch)
WHERE s.test_name IS NULL AND (s.kind IN ('server', 'consumer') OR s.parent_span_id IS NULL);

-- One row per exception that its service did not get over. One that it logged as a warning counts
-- only where the request failed with no other. One on a span does not count if the request was
-- refused with a 4xx, or if it is on a call and the request has an exception of its own.
CREATE OR REPLACE VIEW stored.unhandled_errors AS
WITH traces AS (
    SELECT trace_id, service, list(s.span_id) FILTER (kind = 'client') AS calls,
           bool_or(kind <> 'client' AND e.span_id IS NOT NULL) AS has_its_own,
           bool_and(regexp_matches(s.attributes, '"http\.(response\.)?status_code": ?"?4\d\d\b'))
               FILTER (kind = 'server') AS is_refused
    FROM stored.spans s SEMI JOIN stored.errors USING (trace_id, service)
    LEFT JOIN (SELECT DISTINCT trace_id, span_id FROM stored.errors) e USING (trace_id, span_id)
    GROUP BY ALL
)
SELECT e.* FROM stored.errors e LEFT JOIN traces USING (trace_id, service)
WHERE is_handled IS NOT TRUE
  AND (source = 'span' AND (is_refused OR has_its_own AND span_id IN calls)) IS NOT TRUE
UNION ALL
SELECT e.* FROM stored.errors e
SEMI JOIN (FROM stored.requests WHERE is_error AND failed) USING (trace_id, service)
ANTI JOIN (FROM stored.errors WHERE is_handled IS NOT TRUE) USING (trace_id, service)
WHERE e.is_handled;

-- One row per request of a service that has the error, and per request to the same operations that
-- passed. With no signature, the error is any failure of the operation.
CREATE OR REPLACE MACRO stored.incident(of_repo, of_service, of_name, of_signature) AS TABLE
WITH own AS NOT MATERIALIZED (
    SELECT *, CASE WHEN of_signature IS NULL THEN failed AND name = of_name ELSE trace_id IN (
        SELECT trace_id FROM stored.errors
        WHERE signature = of_signature AND trace_id IS NOT NULL
          AND service IS NOT DISTINCT FROM of_service) END AS is_hit
    FROM stored.requests
    WHERE (repo = of_repo) IS NOT FALSE AND service IS NOT DISTINCT FROM of_service
)
FROM own WHERE (is_hit OR NOT failed) AND name IN (SELECT name FROM own WHERE is_hit);
