-- One row per commit at which a test passed in an earlier run of Faultlens's own that had the same
-- command, folder, runtime, variables and grants as the given one. The latest first,
-- each with the latest such run.
WITH own AS (
    SELECT run_id, r.repo, r.commit_sha, r.ts, r.runtime, r.env, b.source AS command
    FROM runs r JOIN stored.batches b USING (run_id) WHERE b.kind = 'collector'
)
SELECT earlier.commit_sha, max(earlier.ts) AS ts, arg_max(earlier.run_id, earlier.ts) AS run_id
FROM own given
JOIN own earlier ON earlier.ts < given.ts AND earlier.repo = given.repo
    AND earlier.command = given.command AND earlier.runtime IS NOT DISTINCT FROM given.runtime
    AND earlier.env IS NOT DISTINCT FROM given.env
WHERE given.run_id = $run_id AND earlier.run_id IN (
    SELECT run_id FROM stored.test_records WHERE test_name = $test AND outcome = 'passed')
GROUP BY earlier.commit_sha ORDER BY ts DESC;
