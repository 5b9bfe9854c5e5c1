-- One row per case of the given repositories, or of all: the newest run first, then the most
-- failing tests.
SELECT case_id FROM stored.latest_cases
WHERE merged_into IS NULL AND ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo))
  AND starts_with(commit_sha, lower(coalesce($commit::VARCHAR, '')))
  AND ($run_id::VARCHAR IS NULL OR evidence_run = $run_id)
ORDER BY max(written_ns) OVER (PARTITION BY evidence_run) DESC, tests DESC, first_test, case_id
LIMIT $most OFFSET $skip;
