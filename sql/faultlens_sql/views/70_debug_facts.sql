-- One row per error and per frame. An error stands at its innermost frame in the repository.
CREATE OR REPLACE VIEW stored.error_facts AS
WITH facts AS (
    SELECT 'error' AS kind, e.*, e.message AS detail, f.path, f.line,
           coalesce(f.symbol, f.function) AS symbol
    FROM main.errors e LEFT JOIN (
        FROM main.frames WHERE NOT incomplete
        QUALIFY row_number() OVER (
            PARTITION BY error_id ORDER BY in_repo IS NOT TRUE, exception, depth) = 1
    ) f USING (error_id)
    UNION ALL BY NAME
    SELECT 'frame' AS kind, e.*, f.code AS detail, f.path, f.line,
           coalesce(f.symbol, f.function) AS symbol
    FROM main.frames f JOIN main.exceptions e USING (error_id, exception)
)
SELECT kind, f.ts, coalesce(s.repo, f.repo) AS repo, run_id, f.env, f.feature_flags, test_name,
       service, request_id, trace_id, span_id, payload_fingerprint, type AS error_code, detail,
       path, line, symbol,
       -- As in `stored.placed`: a service of another repository does not have the run's commit.
       CASE WHEN s.repo <> f.repo THEN nullif(f.commit_sha, r.commit_sha) ELSE f.commit_sha END
           AS commit_sha
FROM facts f LEFT JOIN main.services s USING (service) LEFT JOIN main.runs r USING (run_id);

-- One row per event that can be part of a trace or a request.
CREATE OR REPLACE VIEW stored.event_facts AS
SELECT 'test' AS kind, coalesce(t.ts, r.ts) AS ts, r.repo, run_id, r.commit_sha, r.env,
       r.feature_flags, t.test_name, t.path, t.line, t.trace_id, t.request_id, t.outcome AS detail
FROM main.test_records t JOIN main.runs r USING (run_id)
UNION ALL BY NAME
FROM stored.error_facts
UNION ALL BY NAME
SELECT 'span' AS kind, ts, repo, run_id, commit_sha, env, feature_flags, test_name, service,
       request_id, trace_id, span_id, payload_fingerprint, error_code, name AS detail, path, line,
       symbol
FROM main.spans
UNION ALL BY NAME
SELECT 'log' AS kind, ts, repo, run_id, commit_sha, env, feature_flags, test_name, service,
       request_id, trace_id, span_id, payload_fingerprint, error_code, body AS detail, path, line,
       symbol
FROM main.logs;

-- One row per observed event at a place. `kind` is test, coverage, error, frame, span, log or change.
CREATE OR REPLACE VIEW debug_facts AS
SELECT ts, kind, repo, run_id, request_id, test_name, commit_sha, service, path, line, symbol,
       trace_id, span_id, error_code, env, feature_flags, payload_fingerprint, detail
FROM (
    FROM stored.correlated('stored.event_facts')
    UNION ALL BY NAME
    SELECT 'coverage' AS kind, r.ts, r.repo, run_id, r.commit_sha, r.env, r.feature_flags,
           c.test_name, c.path, c.line
    FROM covered_lines c JOIN runs r USING (run_id)
    UNION ALL BY NAME
    SELECT 'change' AS kind, ts, repo, commit_sha, path, new_start AS line FROM hunks
);
