-- One row per observed event at a place. `kind` is test, coverage, error, frame, span, log or change.
CREATE OR REPLACE VIEW debug_facts AS
SELECT ts, kind, repo, run_id, request_id, test_name, commit_sha, service, path, line, symbol,
       trace_id, span_id, error_code, env, feature_flags, payload_fingerprint, detail
FROM (
    SELECT 'test' AS kind, coalesce(t.ts, r.ts) AS ts, r.repo, run_id, r.commit_sha, r.env,
           r.feature_flags, t.test_name, t.path, t.line, t.trace_id, t.request_id,
           t.outcome AS detail
    FROM test_records t JOIN runs r USING (run_id)
    UNION ALL BY NAME
    SELECT 'coverage' AS kind, r.ts, r.repo, run_id, r.commit_sha, r.env, r.feature_flags,
           c.test_name, c.path, c.line
    FROM covered_lines c JOIN runs r USING (run_id)
    UNION ALL BY NAME
    SELECT 'error' AS kind, e.ts, e.repo, e.run_id, e.commit_sha, e.env, e.feature_flags,
           e.test_name, e.service, e.request_id, e.trace_id, e.span_id, e.payload_fingerprint,
           e.type AS error_code, e.message AS detail, f.path, f.line,
           coalesce(f.symbol, f.function) AS symbol
    FROM errors e LEFT JOIN (
        FROM frames WHERE NOT incomplete
        QUALIFY row_number() OVER (
            PARTITION BY error_id ORDER BY in_repo IS NOT TRUE, exception, depth) = 1
    ) f USING (error_id)
    UNION ALL BY NAME
    SELECT 'frame' AS kind, e.ts, e.repo, e.run_id, e.commit_sha, e.env, e.feature_flags,
           e.test_name, e.service, e.request_id, e.trace_id, e.span_id, e.payload_fingerprint,
           e.type AS error_code, f.code AS detail, f.path, f.line,
           coalesce(f.symbol, f.function) AS symbol
    FROM frames f JOIN exceptions e USING (error_id, exception)
    UNION ALL BY NAME
    SELECT 'span' AS kind, ts, repo, run_id, commit_sha, env, feature_flags, test_name, service,
           request_id, trace_id, span_id, payload_fingerprint, error_code, name AS detail, path,
           line, symbol
    FROM spans
    UNION ALL BY NAME
    SELECT 'log' AS kind, ts, repo, run_id, commit_sha, env, feature_flags, test_name, service,
           request_id, trace_id, span_id, payload_fingerprint, error_code, body AS detail, path,
           line, symbol
    FROM logs
    UNION ALL BY NAME
    SELECT 'change' AS kind, ts, repo, commit_sha, path, new_start AS line FROM hunks
);
