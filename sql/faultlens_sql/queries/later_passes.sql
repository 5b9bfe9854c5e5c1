-- One row per given case and other commit at which a later run of the same job passed all the
-- case's tests, and none failed any. The earliest first.
WITH asked AS (
    SELECT unnest($cases::VARCHAR[]) AS case_id, unnest($tests::VARCHAR[]) AS reported_name
), red AS (
    SELECT c.case_id, r.repo, r.job, r.commit_sha, r.pull_request, r.ts, wanted
    FROM cases c JOIN runs r USING (run_id)
    JOIN (SELECT case_id, count(*) AS wanted FROM asked GROUP BY case_id) USING (case_id)
), named AS (
    SELECT DISTINCT case_id, h.test_name, reported_name
    FROM asked JOIN cases c USING (case_id) JOIN test_history h USING (run_id, reported_name)
), by_run AS (
    SELECT case_id, h.commit_sha, h.ts, red.ts AS red_ts,
           coalesce(r.pull_request = red.pull_request, false) AS is_same_request,
           bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT n.reported_name) FILTER (outcome IN ('passed', 'flaky')) = wanted AS passed
    FROM red JOIN named n USING (case_id)
    JOIN test_history h ON h.test_name = n.test_name AND h.repo = red.repo
    JOIN runs r ON r.run_id = h.run_id
    WHERE h.job IS NOT DISTINCT FROM red.job AND h.ts > red.ts AND h.commit_sha <> red.commit_sha
    GROUP BY case_id, h.run_id, h.commit_sha, h.ts, red.ts, is_same_request, wanted
)
SELECT case_id, commit_sha, epoch_ns(min(red_ts)) AS red_ns,
       epoch_ns(min(ts) FILTER (passed)) AS green_ns, bool_or(is_same_request) AS is_same_request
FROM by_run GROUP BY case_id, commit_sha HAVING bool_or(passed) AND NOT bool_or(failed)
ORDER BY green_ns;
