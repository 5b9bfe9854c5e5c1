-- One row per build or test that failed at one of the `$earlier` commits, with whether it has
-- passed at one of `$commits`. A build stands for the tests in its own evidence.
WITH tested AS (
    SELECT run_id, job, runtime, commit_sha, coalesce(head_sha, commit_sha) AS head,
           list_contains($commits, commit_sha) OR list_contains($commits, head) AS is_now
    FROM runs
    WHERE repo = $repo AND (is_now OR list_has_any($earlier, [commit_sha, head]))
), results AS (
    SELECT tested.*, test_name, scope, classname, name, path, outcome,
           concat_ws('::', nullif(classname, ''), name) AS alias
    FROM test_results JOIN tested USING (run_id)
    WHERE run_id IN (SELECT run_id FROM tested)
), red AS (
    FROM results WHERE outcome IN ('failed', 'errored') AND NOT is_now
      AND run_id NOT IN (SELECT run_id FROM builds WHERE run_id IS NOT NULL)
), passes AS (
    SELECT red.run_id, red.test_name, p.run_id AS pass, p.is_now, p.commit_sha = red.commit_sha AS was_then
    FROM red JOIN results p ON CASE WHEN red.scope = 'test'
        THEN p.test_name = red.test_name OR p.alias = red.alias
        -- No report says that a file compiles again, but its tests run.
        ELSE p.path = red.path OR red.name IN (p.classname, p.path)
             OR starts_with(p.classname, red.name || '.') END
    WHERE p.outcome IN ('passed', 'flaky')
      -- Any run answers for one that Faultlens made itself.
      AND (red.job = $own_job OR p.job IS NOT DISTINCT FROM red.job
                                 AND (p.runtime <> red.runtime) IS NOT TRUE)
)
SELECT head AS commit_sha, test_name AS what, CASE WHEN scope = 'test' THEN name END AS test,
       -- Legs that passed beside the red one would pass now too, so they prove nothing.
       count(DISTINCT pass) FILTER (passes.is_now) > count(DISTINCT pass) FILTER (
           was_then AND job IS DISTINCT FROM $own_job) AS has_passed
FROM red LEFT JOIN passes USING (run_id, test_name) GROUP BY run_id, head, test_name, scope, name
UNION ALL
SELECT commit_sha, name, NULL, EXISTS (
    FROM builds now WHERE now.repo = $repo AND list_contains($commits, now.commit_sha) AND now.passed
      -- Store format 3 has names without the event.
      AND (now.name = last.name OR starts_with(now.name, last.name || ' (on ')))
FROM (
    FROM builds WHERE repo = $repo AND list_contains($earlier, commit_sha)
    QUALIFY row_number() OVER (PARTITION BY commit_sha, name ORDER BY build_id DESC) = 1
) last WHERE NOT passed;
