-- One row per failing test, job and branch, the one that ran last first.
SELECT * FROM failing_tests
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY last_run DESC, test_name, job, branch, repo;
