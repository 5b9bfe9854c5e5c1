-- One row per test and job: failing ones first, then flaky ones, then slow ones.
SELECT * FROM test_health
WHERE ($repo::VARCHAR IS NULL OR repo = $repo) AND contains(lower(test_name), lower($text))
ORDER BY last_outcome IN ('failed', 'errored') DESC, flakiness DESC, failures DESC,
         median_duration_s DESC, test_name, job, repo;
