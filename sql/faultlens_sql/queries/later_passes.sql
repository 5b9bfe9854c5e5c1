-- One row per given case and other commit at which a later run of the same job and runtime passed
-- all the case's tests or failed any, with whether the commit is green for them. The earliest first.
WITH asked AS (
    SELECT unnest($cases::VARCHAR[]) AS case_id, unnest($tests::VARCHAR[]) AS reported_name
), red AS (
    SELECT c.case_id, r.repo, r.job, r.runtime, r.commit_sha, r.pull_request, r.ts, wanted
    FROM cases c JOIN runs r USING (run_id)
    JOIN (SELECT case_id, count(*) AS wanted FROM asked GROUP BY case_id) USING (case_id)
), named AS (
    SELECT DISTINCT case_id, h.test_name, reported_name
    FROM asked JOIN cases c USING (case_id) JOIN test_history h USING (run_id, reported_name)
), by_run AS (
    SELECT case_id, h.commit_sha, h.ts, red.ts AS red_ts, h.commit_sha = red.commit_sha AS is_beside,
           coalesce(r.pull_request = red.pull_request, false) AS is_same_request,
           bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT n.reported_name) FILTER (outcome IN ('passed', 'flaky')) = wanted AS passed
    FROM red JOIN named n USING (case_id)
    JOIN test_history h ON h.test_name = n.test_name AND h.repo = red.repo
    JOIN runs r ON r.run_id = h.run_id
    WHERE h.job IS NOT DISTINCT FROM red.job AND (h.runtime <> red.runtime) IS NOT TRUE
      AND (h.ts > red.ts OR h.commit_sha = red.commit_sha)
    GROUP BY case_id, h.run_id, h.commit_sha, h.ts, red.ts, is_beside, is_same_request, wanted
), beside AS (
    -- Legs that passed beside the red one would pass later too, so they prove nothing.
    SELECT case_id, count(*) FILTER (passed AND is_beside) AS legs FROM by_run GROUP BY case_id
)
SELECT case_id, commit_sha, epoch_ns(min(red_ts)) AS red_ns,
       epoch_ns(min(ts) FILTER (passed)) AS green_ns, bool_or(is_same_request) AS is_same_request,
       NOT bool_or(failed) AS is_green
FROM by_run JOIN beside USING (case_id) WHERE NOT is_beside
GROUP BY case_id, commit_sha, legs HAVING count(*) FILTER (passed) > legs OR bool_or(failed)
ORDER BY green_ns;
