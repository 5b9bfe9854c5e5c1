-- In a view of the `stored` schema a bare name means the stored table, so views are `main.NAME`.

-- The one value of a group. Null if there are several: a guess would be a wrong claim.
CREATE OR REPLACE MACRO stored.sole(value) AS CASE WHEN min(value) = max(value) THEN min(value) END;

-- The same for `tests/test_cart.py::TestTotal::test_sum`, `tests.test_cart.TestTotal::test_sum`
-- and `tests.test_cart.TestTotal.test_sum`.
CREATE OR REPLACE MACRO stored.test_key(name) AS
    regexp_replace(split_part(name, '[', 1), '\.py::|::|[/#]', '.', 'g')
    || regexp_extract(name, '(?s)\[.*');

-- One row per row of the view `events`, with the trace, request and test that it lacks filled in.
-- The steps are CTEs: as views they would be planned once per use, which takes a third of a second.
CREATE OR REPLACE MACRO stored.correlated(events) AS TABLE
WITH RECURSIVE
-- The ids that some span, log or error has together, with the test as it names it.
said AS MATERIALIZED (
    SELECT DISTINCT * FROM (
        SELECT run_id, trace_id, span_id, request_id, test_name FROM stored.spans
        UNION ALL SELECT run_id, trace_id, span_id, request_id, test_name FROM stored.logs
        UNION ALL SELECT run_id, trace_id, span_id, request_id, test_name FROM stored.errors
                  WHERE source <> 'test'
    )
    WHERE request_id IS NOT NULL OR test_name IS NOT NULL
),
-- The name that the reports give such a test. The run's own report counts first. Telemetry often
-- arrives apart from it, and then the latest does.
tests AS MATERIALIZED (
    SELECT s.run_id, s.test_name AS reported,
           arg_max(k.test_name, (k.run_id = s.run_id, k.test_name = s.test_name, k.batch)) AS test_name
    FROM (SELECT DISTINCT run_id, test_name FROM said) s
    JOIN (SELECT run_id, test_name, max(batch) AS batch FROM main.test_records GROUP BY ALL) k
        ON stored.test_key(k.test_name) = stored.test_key(s.test_name)
    GROUP BY ALL
),
links AS MATERIALIZED (
    SELECT s.run_id, trace_id, span_id, request_id, coalesce(t.test_name, s.test_name) AS test_name
    FROM said s LEFT JOIN tests t ON t.run_id = s.run_id AND t.reported = s.test_name
    UNION ALL
    SELECT run_id, trace_id, NULL, request_id, test_name FROM main.test_records
    WHERE trace_id IS NOT NULL OR request_id IS NOT NULL
),
by_test AS (
    SELECT run_id, test_name, stored.sole(trace_id) AS trace_id FROM links GROUP BY run_id, test_name
),
by_request AS MATERIALIZED (
    SELECT request_id, stored.sole(trace_id) AS trace_id, stored.sole(test_name) AS test_name
    FROM links WHERE request_id IS NOT NULL GROUP BY request_id
),
by_trace AS MATERIALIZED (
    SELECT l.trace_id, stored.sole(request_id) AS request_id,
           stored.sole(coalesce(l.test_name, r.test_name)) AS test_name,
           min(request_id) <> max(request_id) OR min(l.test_name) <> max(l.test_name) AS is_mixed
    FROM links l LEFT JOIN by_request r USING (request_id)
    WHERE l.trace_id IS NOT NULL GROUP BY l.trace_id
),
-- In a trace of several tests or requests, such as a whole test session, a span belongs to the
-- nearest test and request above it.
tree AS MATERIALIZED (
    SELECT trace_id, span_id, min(s.parent_span_id) AS parent_span_id,
           stored.sole(l.request_id) AS request_id, stored.sole(l.test_name) AS test_name
    FROM stored.spans s
    SEMI JOIN (FROM by_trace WHERE is_mixed) USING (trace_id)
    LEFT JOIN links l USING (trace_id, span_id)
    GROUP BY trace_id, span_id
),
by_span AS (
    SELECT trace_id, span_id, request_id, test_name FROM tree child
    ANTI JOIN tree parent
        ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_span_id
    UNION ALL
    SELECT child.trace_id, child.span_id, coalesce(child.request_id, parent.request_id),
           coalesce(child.test_name, parent.test_name)
    FROM by_span parent JOIN tree child
        ON parent.trace_id = child.trace_id AND parent.span_id = child.parent_span_id
)
SELECT e.* REPLACE (
    coalesce(e.trace_id, r.trace_id, o.trace_id) AS trace_id,
    coalesce(e.request_id, s.request_id, t.request_id) AS request_id,
    coalesce(n.test_name, e.test_name, s.test_name, r.test_name, t.test_name) AS test_name)
FROM query_table(events) e
LEFT JOIN tests n ON n.run_id = e.run_id AND n.reported = e.test_name
LEFT JOIN by_test o ON o.run_id = e.run_id
    AND o.test_name = CASE WHEN e.request_id IS NULL THEN coalesce(n.test_name, e.test_name) END
LEFT JOIN by_request r ON r.request_id = e.request_id
LEFT JOIN by_trace t ON t.trace_id = coalesce(e.trace_id, r.trace_id, o.trace_id)
LEFT JOIN by_span s ON s.trace_id = e.trace_id AND s.span_id = e.span_id;

-- One row per span, log record and error, as in `spans`, `logs` and `errors` but correlated.
CREATE OR REPLACE VIEW correlated_spans AS FROM stored.correlated('spans');
CREATE OR REPLACE VIEW correlated_logs AS FROM stored.correlated('logs');
CREATE OR REPLACE VIEW correlated_errors AS FROM stored.correlated('errors');

-- One row per span and per error.
CREATE OR REPLACE VIEW stored.occurrences AS
SELECT true AS is_span, run_id, trace_id, span_id, request_id, test_name, is_error, service, name,
       parent_span_id, time_ns, end_ns
FROM stored.spans
UNION ALL BY NAME
SELECT false AS is_span, run_id, trace_id, span_id, request_id, test_name, true AS is_error
FROM main.errors;

-- One row per trace, or per test of a trace that holds several. It `failed` if a span did, if an
-- error was reported in it, or if its test did not pass in that run.
CREATE OR REPLACE VIEW traces AS
WITH parts AS (
    SELECT trace_id, test_name, min(run_id) FILTER (is_span) AS run_id,
           stored.sole(request_id) AS request_id, from_ns(min(time_ns)) AS ts,
           (max(end_ns) - min(time_ns)) / 1e6 AS duration_ms,
           arg_min({'service': service, 'name': name}, (parent_span_id IS NOT NULL, time_ns, span_id))
               FILTER (is_span) AS root,
           count(*) FILTER (is_span) AS spans, count(*) FILTER (is_span AND is_error) AS error_spans,
           list(DISTINCT {'service': service, 'name': name}) FILTER (is_span) AS operations,
           bool_or(is_error) AS has_error
    FROM stored.correlated('stored.occurrences')
    GROUP BY trace_id, test_name HAVING bool_or(is_span)
)
SELECT p.* EXCLUDE (root, has_error), root.service, root.name,
       has_error OR r.outcome IS NOT NULL AS failed
FROM parts p
LEFT JOIN (FROM test_results WHERE outcome IN ('failed', 'errored', 'flaky')) r
    USING (run_id, test_name);
