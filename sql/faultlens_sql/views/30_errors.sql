-- One row per exception, from the batch that delivered its error last.
CREATE OR REPLACE VIEW exceptions AS
SELECT e.* EXCLUDE (time_ns)
           REPLACE (coalesce(i.test_name, e.test_name) AS test_name,
                    coalesce(e.commit_sha, r.commit_sha) AS commit_sha,
                    coalesce(e.env, r.env) AS env,
                    coalesce(e.feature_flags, r.feature_flags) AS feature_flags),
       coalesce(from_ns(e.time_ns), r.ts) AS ts, r.repo
FROM (FROM stored.errors QUALIFY batch = max(batch) OVER (PARTITION BY error_id)) e
LEFT JOIN runs r USING (run_id)
LEFT JOIN stored.test_ids i ON i.run_id = e.run_id AND i.alias = e.test_name;

-- One row per error, as the exception that surfaced.
CREATE OR REPLACE VIEW errors AS
SELECT * EXCLUDE (exception, parent, relation) FROM exceptions WHERE exception = 0;

-- One row per stack frame. `depth` 0 is the innermost of its exception.
CREATE OR REPLACE VIEW frames AS
SELECT f.run_id, e.test_name, e.trace_id, f.path, f.line, f.function, f.depth, f.symbol,
       f.in_repo, f.reported_path, f.code, f.error_id, f.exception, e.incomplete
FROM stored.frames f JOIN exceptions e USING (batch, error_id, exception);
