-- One row per test in a run. A test that one run knew only as `classname::name` takes the runner's
-- id from the other runs of its repository, if they know exactly one.
CREATE OR REPLACE VIEW test_history AS
WITH results AS (
    SELECT r.repo, r.job, r.branch, t.test_name AS reported_name, run_id, r.commit_sha, r.ts,
           t.outcome, t.attempts, t.duration_s, t.message, t.scope, r.runtime, r.env,
           r.feature_flags, r.last_batch, concat_ws('::', nullif(t.classname, ''), t.name) AS alias
    FROM test_results t JOIN runs r USING (run_id)
), ids AS (
    SELECT repo, alias, min(reported_name) AS id
    FROM results WHERE reported_name <> alias
    GROUP BY repo, alias HAVING min(reported_name) = max(reported_name)
)
SELECT coalesce(i.id, r.reported_name) AS test_name, r.* EXCLUDE (alias)
FROM results r LEFT JOIN ids i ON i.repo IS NOT DISTINCT FROM r.repo AND i.alias = r.reported_name;

-- One row per test and job, over its last 50 results that were not skips.
CREATE OR REPLACE VIEW test_health AS
WITH judged AS (
    SELECT repo, job, test_name, outcome, ts, duration_s,
           row_number() OVER (
               PARTITION BY repo, job, test_name ORDER BY ts DESC, last_batch DESC) AS age,
           -- A change of outcome between commits, jobs or conditions has an explanation.
           outcome = 'flaky' OR (
               outcome <> 'passed' AND commit_sha IS NOT NULL
               AND bool_or(outcome IN ('passed', 'flaky')) OVER (
                   PARTITION BY repo, job, test_name, commit_sha, runtime, env, feature_flags)
           ) AS is_flake
    FROM test_history WHERE outcome <> 'skipped'
)
SELECT repo, test_name, job, count(*) AS runs,
       count(*) FILTER (outcome IN ('failed', 'errored')) AS failures,
       count(*) FILTER (is_flake) AS flakes, flakes / runs AS flakiness,
       arg_min(outcome, age) AS last_outcome, arg_min(outcome, age, 10) AS last_outcomes,
       max(ts) AS last_run, arg_min(duration_s, age) AS last_duration_s,
       median(duration_s) AS median_duration_s, max(duration_s) AS max_duration_s
FROM judged WHERE age <= 50 GROUP BY repo, job, test_name;

-- One row per test that flakes often enough to be set aside, with the job in which it is worst.
CREATE OR REPLACE VIEW quarantine AS
SELECT repo, test_name, job, runs, flakes, flakiness, last_run
FROM test_health WHERE runs >= 5 AND flakes >= 2 AND flakiness >= 0.05
QUALIFY row_number() OVER (PARTITION BY repo, test_name ORDER BY flakiness DESC, job) = 1;

-- One row per test, job and branch whose newest result is a failure.
CREATE OR REPLACE VIEW failing_tests AS
WITH RECURSIVE results AS (
    -- Newest means of the newest commit: running an old commit again mends and breaks nothing.
    SELECT h.repo, job, branch, test_name, h.commit_sha, h.ts, outcome, message, scope, run_id,
           c.sequence IS NOT NULL AS in_history, outcome IN ('failed', 'errored') AS failed,
           (coalesce(c.ts, h.ts), c.sequence, h.ts, last_batch) AS place
    FROM test_history h LEFT JOIN stored.ordered_commits c USING (repo, commit_sha)
    WHERE outcome <> 'skipped'
), red AS (
    FROM results
    QUALIFY failed AND place = max(place) OVER (PARTITION BY repo, job, branch, test_name)
        -- No report says that a file compiles again; the error just stops appearing.
        AND (scope = 'test' OR place = max(place) OVER (PARTITION BY repo, job, branch))
), edges AS MATERIALIZED (
    SELECT repo, commit_sha, unnest(parents) AS parent FROM commits
), ancestry (repo, head, ancestor) AS (
    SELECT repo, commit_sha, commit_sha FROM red WHERE in_history
    UNION
    SELECT a.repo, a.head, e.parent
    FROM ancestry a JOIN edges e ON e.repo = a.repo AND e.commit_sha = a.ancestor
), earlier AS (
    SELECT red, r.commit_sha, r.ts, r.place, r.failed,
           max(r.place) FILTER (NOT r.failed) OVER (PARTITION BY red) AS green
    FROM red
    JOIN results r ON r.test_name = red.test_name AND r.repo IS NOT DISTINCT FROM red.repo
                  AND r.job IS NOT DISTINCT FROM red.job AND r.place <= red.place
    LEFT JOIN ancestry a ON a.repo = red.repo AND a.head = red.commit_sha
                        AND a.ancestor = r.commit_sha
    WHERE CASE WHEN red.in_history THEN a.ancestor IS NOT NULL
               ELSE r.branch IS NOT DISTINCT FROM red.branch END
)
SELECT red.repo, red.test_name, red.job, red.branch, count(*) FILTER (failed) AS failures,
       arg_max(commit_sha, place) FILTER (NOT failed) AS last_green_commit,
       arg_min_null(commit_sha, place) FILTER (failed) AS first_failing_commit,
       red.commit_sha AS last_failing_commit, min(ts) FILTER (failed) AS failing_since,
       red.ts AS last_run, red.run_id, red.message,
       CASE WHEN red.in_history THEN 'ancestry' ELSE 'time' END AS ordered_by
FROM earlier WHERE green IS NULL OR place >= green GROUP BY red;
