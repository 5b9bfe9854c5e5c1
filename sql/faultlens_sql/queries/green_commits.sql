-- One row per commit at which one run passed all the given tests, and no run failed any of them.
WITH history AS (
    FROM test_history WHERE repo = $repo
), asked AS (
    SELECT DISTINCT test_name, reported_name AS name
    FROM history WHERE reported_name IN (SELECT unnest($tests::VARCHAR[]))
), by_run AS (
    SELECT commit_sha, bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT name) FILTER (outcome IN ('passed', 'flaky')) AS passed
    FROM history JOIN asked USING (test_name)
    WHERE $job::VARCHAR IS NULL OR job = $job
    GROUP BY commit_sha, run_id
)
SELECT commit_sha FROM by_run
GROUP BY commit_sha HAVING max(passed) = len($tests::VARCHAR[]) AND NOT bool_or(failed);
