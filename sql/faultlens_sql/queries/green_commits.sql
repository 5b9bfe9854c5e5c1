-- One row per set of tests, and commit at which one run passed all of them and no run failed any.
-- $sets has the number of the set of each name in $tests.
WITH history AS (
    FROM test_history WHERE repo = $repo
), members AS (
    SELECT *, count(*) OVER (PARTITION BY number) AS size
    FROM (SELECT unnest($sets::INTEGER[]) AS number, unnest($tests::VARCHAR[]) AS name)
), asked AS (
    SELECT DISTINCT number, size, test_name, name FROM history JOIN members ON reported_name = name
), by_run AS (
    SELECT number, commit_sha, run_id, runtime, max(ts) AS ts,
           bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT name) FILTER (outcome IN ('passed', 'flaky')) = max(size) AS passed
    FROM history JOIN asked USING (test_name)
    WHERE $job::VARCHAR IS NULL OR job = $job
    GROUP BY number, commit_sha, run_id, runtime
), red AS (
    FROM by_run WHERE failed QUALIFY commit_sha = arg_max(commit_sha, ts) OVER (PARTITION BY number)
), other_legs AS (
    -- They pass even where the tests fail, so their passing says nothing of the leg that is red.
    SELECT number, runtime FROM by_run SEMI JOIN red USING (number, commit_sha) WHERE NOT failed
    EXCEPT SELECT number, runtime FROM red
)
SELECT number, commit_sha FROM by_run r
WHERE failed OR NOT EXISTS (
    FROM other_legs o WHERE o.number = r.number AND o.runtime IS NOT DISTINCT FROM r.runtime)
GROUP BY number, commit_sha HAVING bool_or(passed) AND NOT bool_or(failed);
