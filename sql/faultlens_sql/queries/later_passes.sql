-- One row per given case and other commit at which a later run of the same job and runtime passed
-- all the case's tests or failed any, with whether the commit is green for them. The earliest first.
-- A run of another branch, pull request or build does not count.
WITH asked AS (
    SELECT unnest($cases::VARCHAR[]) AS case_id, unnest($tests::VARCHAR[]) AS reported_name
), red AS (
    SELECT c.case_id, r.repo, r.job, r.runtime, r.commit_sha, r.pull_request, r.branch, r.ts, wanted,
           r.build, branches, run_id
    FROM cases c JOIN stored.runs_of_builds r USING (run_id)
    -- One commit may be run for several branches, and has its cases only once.
    JOIN (SELECT repo, commit_sha, list_distinct(list(branch)) AS branches FROM runs GROUP BY ALL) b
        ON b.repo = r.repo AND b.commit_sha IS NOT DISTINCT FROM r.commit_sha
    JOIN (SELECT case_id, count(*) AS wanted FROM asked GROUP BY case_id) USING (case_id)
), named AS (
    SELECT DISTINCT case_id, h.test_name, reported_name
    FROM asked JOIN cases c USING (case_id) JOIN test_history h USING (run_id, reported_name)
), legs_of_builds AS (
    SELECT run_id, test_name, count(*) AS passes FROM test_records
    WHERE outcome IN ('passed', 'flaky') AND NOT retried
      AND run_id IN (SELECT evidence_run FROM stored.builds)
    GROUP BY run_id, test_name
), by_run AS (
    SELECT case_id, h.commit_sha, h.ts, red.ts AS red_ts, h.commit_sha = red.commit_sha AS is_beside,
           coalesce(r.pull_request = red.pull_request, false) AS is_same_request,
           -- A forge's build has all its legs in one run.
           bool_and(r.build IS NULL) AS may_be_a_leg,
           -- A fork may call its branch anything.
           bool_and(branches = [r.branch] AND r.pull_request IS NULL) AS is_same_branch,
           bool_or(outcome IN ('failed', 'errored')) AS failed,
           count(DISTINCT n.reported_name) FILTER (outcome IN ('passed', 'flaky')) = wanted
               AND bool_and(r.can_close)
               -- A build passes too when the leg that had failed is left out.
               AND bool_and((later.passes > earlier.passes) IS NOT FALSE) AS passed
    FROM red JOIN named n USING (case_id)
    JOIN test_history h ON h.test_name = n.test_name AND h.repo = red.repo
    JOIN stored.runs_of_builds r ON r.run_id = h.run_id
    LEFT JOIN legs_of_builds earlier ON earlier.run_id = red.run_id AND earlier.test_name = n.reported_name
    LEFT JOIN legs_of_builds later ON later.run_id = h.run_id AND later.test_name = h.reported_name
    WHERE h.job IS NOT DISTINCT FROM red.job AND (h.runtime <> red.runtime) IS NOT TRUE
      AND (r.build <> red.build) IS NOT TRUE AND (h.ts > red.ts OR h.commit_sha = red.commit_sha)
      AND (h.commit_sha = red.commit_sha OR coalesce(r.pull_request = red.pull_request,
           red.branch IS NULL OR r.branch IS NULL OR list_contains(branches, r.branch)))
    GROUP BY case_id, h.run_id, h.commit_sha, h.ts, red.ts, is_beside, is_same_request, wanted
), beside AS (
    -- Legs that passed beside the red one would pass later too, so they prove nothing.
    SELECT case_id, count(*) FILTER (passed AND is_beside AND may_be_a_leg) AS legs
    FROM by_run GROUP BY case_id
)
SELECT case_id, commit_sha, epoch_ns(min(red_ts)) AS red_ns,
       epoch_ns(min(ts) FILTER (passed)) AS green_ns, bool_or(is_same_request) AS is_same_request,
       bool_or(is_same_branch) AS is_same_branch, NOT bool_or(failed) AS is_green
FROM by_run JOIN beside USING (case_id) WHERE NOT is_beside
GROUP BY case_id, commit_sha, legs HAVING count(*) FILTER (passed) > legs OR bool_or(failed)
ORDER BY green_ns;
