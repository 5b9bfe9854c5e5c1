-- One row per span.
CREATE OR REPLACE VIEW spans AS
SELECT s.* EXCLUDE (batch) REPLACE (coalesce(s.commit_sha, r.commit_sha) AS commit_sha),
       from_ns(s.time_ns) AS ts, (s.end_ns - s.time_ns) / 1e6 AS duration_ms, r.repo
FROM stored.spans s LEFT JOIN runs r USING (run_id);

-- One row per log record.
CREATE OR REPLACE VIEW logs AS
SELECT l.* EXCLUDE (batch) REPLACE (coalesce(l.commit_sha, r.commit_sha) AS commit_sha),
       from_ns(l.time_ns) AS ts, r.repo
FROM stored.logs l LEFT JOIN runs r USING (run_id);

-- One row per data point.
CREATE OR REPLACE VIEW metric_points AS
SELECT * EXCLUDE (batch), from_ns(time_ns) AS ts FROM stored.metric_points;
