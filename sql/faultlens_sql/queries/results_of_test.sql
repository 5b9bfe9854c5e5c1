-- One row per result of a test, under any of its names, the newest first. `is_flake` is as in
-- `test_health`.
WITH history AS MATERIALIZED (FROM test_history WHERE repo = $repo)
SELECT reported_name, run_id, commit_sha, h.branch, pull_request, h.job, h.runtime, h.ts, outcome,
       attempts, duration_s, split_part(message, chr(10), 1) AS message,
       outcome = 'flaky' OR (
           outcome IN ('failed', 'errored') AND commit_sha IS NOT NULL
           AND bool_or(outcome IN ('passed', 'flaky')) OVER (
               PARTITION BY h.job, commit_sha, h.runtime, h.env, h.feature_flags)
       ) AS is_flake
FROM history h JOIN (SELECT run_id, pull_request FROM runs) USING (run_id)
WHERE test_name IN (SELECT test_name FROM history WHERE $name IN (test_name, reported_name))
ORDER BY h.ts DESC, last_batch DESC;
