-- One row per run of a commit, and per build as it last ended. A forge's trial merge of the commit
-- counts as the commit. No run stands in for another, which may be another leg of the same job.
WITH tested AS (
    SELECT run_id, commit_sha, branch FROM runs
    WHERE repo = $repo AND (list_contains($commits, commit_sha) OR list_contains($commits, head_sha))
), counted AS (
    SELECT run_id, count(*) FILTER (outcome IN ('passed', 'flaky')) AS passed,
           count(*) FILTER (outcome IN ('failed', 'errored')) AS failed
    FROM test_results WHERE run_id IN (SELECT run_id FROM tested) GROUP BY run_id
), partial AS (
    SELECT run_id FROM stored.shards GROUP BY run_id HAVING count(DISTINCT number) < max(total)
    UNION
    SELECT run_id FROM stored.batches WHERE len(problems) > 0 AND batch IN (
        SELECT batch FROM stored.test_records WHERE run_id IN (SELECT run_id FROM tested))
    UNION
    SELECT run_id FROM stored.batches WHERE contains(array_to_string(warnings, ' '), $not_passed)
)
SELECT commit_sha, branch, failed = 0 AS passed, false AS is_build,
       run_id IN (SELECT run_id FROM partial WHERE run_id IS NOT NULL) AS is_partial
FROM tested JOIN counted USING (run_id) WHERE passed + failed > 0
UNION ALL
SELECT commit_sha, NULL, passed, true, false FROM builds
WHERE repo = $repo AND list_contains($commits, commit_sha)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY build_id DESC) = 1;
