-- One row per test of the given repositories that has flaked, in CI or when it was rerun for a
-- case, with the job in which it is worst. The flakiest first.
SELECT repo, test_name, runs, flakes, last_outcomes, last_run FROM test_health
WHERE ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo))
  AND (flakes > 0 OR (repo, test_name) IN (
      SELECT (repo, unnest(tests)) FROM stored.case_summaries WHERE verdict = 'flaky'))
QUALIFY row_number() OVER (PARTITION BY repo, test_name ORDER BY flakiness DESC, job) = 1
ORDER BY flakiness DESC, last_run DESC, test_name;
