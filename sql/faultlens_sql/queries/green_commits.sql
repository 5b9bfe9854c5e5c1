-- One row per commit at which one run passed all the given tests, and no run failed any of them.
WITH history AS (
    FROM test_history WHERE repo = $repo
), asked AS (
    SELECT DISTINCT test_name, reported_name AS name
    FROM history WHERE reported_name IN (SELECT unnest($tests::VARCHAR[]))
), by_run AS (
    SELECT commit_sha, run_id, runtime, max(ts) AS ts,
           bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT name) FILTER (outcome IN ('passed', 'flaky')) AS passed
    FROM history JOIN asked USING (test_name)
    WHERE $job::VARCHAR IS NULL OR job = $job
    GROUP BY commit_sha, run_id, runtime
), red AS (
    FROM by_run WHERE failed QUALIFY commit_sha = arg_max(commit_sha, ts) OVER ()
), other_legs AS (
    -- They pass even where the tests fail, so their passing says nothing of the leg that is red.
    SELECT runtime FROM by_run WHERE NOT failed AND commit_sha IN (SELECT commit_sha FROM red)
    EXCEPT SELECT runtime FROM red
)
SELECT commit_sha FROM by_run r
WHERE failed OR NOT EXISTS (FROM other_legs o WHERE o.runtime IS NOT DISTINCT FROM r.runtime)
GROUP BY commit_sha HAVING max(passed) = len($tests::VARCHAR[]) AND NOT bool_or(failed);
