-- One row per commit among `$commits` at which CI ran the test, in their order.
WITH results AS (
    SELECT run_id, commit_sha, reported_name, outcome FROM test_history
    WHERE repo = $repo AND list_contains($commits, commit_sha) AND job IS DISTINCT FROM $own_job
      AND $test IN (test_name, reported_name) AND outcome <> 'skipped'
)
SELECT r.commit_sha, bool_and(outcome IN ('passed', 'flaky')) AS has_passed,
       bool_or(e.signature IS NOT NULL AND outcome <> 'flaky') AS has_failed_alike
FROM results r
LEFT JOIN errors e ON e.run_id = r.run_id AND e.test_name = r.reported_name AND e.signature = $signature
GROUP BY r.commit_sha ORDER BY list_position($commits, r.commit_sha);
