-- One row per job and per build of a commit, as it last ended. A forge's trial merge of the commit
-- counts as the commit.
WITH tested AS (
    SELECT run_id, job, commit_sha, branch, last_batch FROM runs
    WHERE repo = $repo AND (list_contains($commits, commit_sha) OR list_contains($commits, head_sha))
), counted AS (
    SELECT run_id, count(*) FILTER (outcome IN ('passed', 'flaky')) AS passed,
           count(*) FILTER (outcome IN ('failed', 'errored')) AS failed
    FROM test_results WHERE run_id IN (SELECT run_id FROM tested) GROUP BY run_id
)
SELECT commit_sha, branch, failed = 0 AS passed
FROM tested JOIN counted USING (run_id) WHERE passed + failed > 0
-- Runs that name no job may be of different suites, so none of them stands in for another.
QUALIFY row_number() OVER (PARTITION BY coalesce(job, run_id) ORDER BY last_batch DESC) = 1
UNION ALL
SELECT commit_sha, NULL, passed FROM builds
WHERE repo = $repo AND list_contains($commits, commit_sha)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY build_id DESC) = 1;
