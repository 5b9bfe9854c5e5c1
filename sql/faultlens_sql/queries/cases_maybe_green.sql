-- One row per case whose tests a run may have shown to pass again, or to fail after all, with the
-- newest commits of such runs. Either the run or the case's opening is newer than the cursor.
-- It only narrows the search: `later_passes` and the repository's history decide.
WITH opened AS (
    SELECT case_id, min(batch) AS opened FROM stored.cases GROUP BY case_id
), tested AS (
    FROM runs SEMI JOIN stored.test_records USING (run_id)
    WHERE run_id = $run_id::VARCHAR OR last_batch <= $until::BIGINT
), pairs AS (
    SELECT c.case_id, c.repo, c.commit_sha, c.tests[1] AS test_name, r.run_id, r.ts,
           r.commit_sha AS later_commit, g.green_commit,
           r.pull_request = c.pull_request AS is_same_request
    FROM stored.case_summaries c JOIN opened USING (case_id)
    LEFT JOIN stored.recoveries g USING (case_id)
    JOIN tested r ON r.repo = c.repo AND r.job IS NOT DISTINCT FROM c.job
    WHERE len(c.tests) > 0 AND greatest(r.last_batch, opened) > $cursor AND r.ts > c.ran_at
      AND r.commit_sha <> c.commit_sha AND coalesce(g.green_commit, r.commit_sha) = r.commit_sha
      AND (r.branch IS NULL OR c.branch IS NULL OR r.branch = c.branch
           OR r.pull_request = c.pull_request
           OR (c.repo, c.commit_sha, r.branch) IN (SELECT (repo, commit_sha, branch) FROM runs))
), failures AS (
    SELECT DISTINCT run_id, test_name, true AS failed FROM test_records
    WHERE outcome IN ('failed', 'errored') AND NOT retried
)
SELECT case_id, repo, commit_sha, arg_max(later_commit, ts, 5) AS later_commits,
       coalesce(bool_or(is_same_request), false) AS is_same_request
FROM pairs LEFT JOIN failures USING (run_id, test_name)
WHERE green_commit IS NOT NULL OR failed IS NULL
GROUP BY case_id, repo, commit_sha ORDER BY repo, case_id;
