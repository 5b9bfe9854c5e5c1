-- One row per case of the given repositories, or of all, in the order of `cases_listed`.
SELECT document FROM stored.cases c JOIN stored.batches b USING (batch)
WHERE merged_into IS NULL AND ($repos::VARCHAR[] IS NULL OR list_contains($repos, b.repo))
  AND starts_with(b.commit_sha, lower(coalesce($commit::VARCHAR, '')))
  AND ($run_id::VARCHAR IS NULL OR evidence_run = $run_id)
ORDER BY max(b.written_ns) OVER (PARTITION BY evidence_run) DESC, tests DESC, first_test, case_id
LIMIT $most OFFSET $skip;
