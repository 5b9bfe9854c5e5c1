-- At most one row: a run or a case of the given repositories, or of any.
SELECT batch FROM stored.batches
WHERE (run_id IS NOT NULL OR kind = 'case') AND ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo))
LIMIT 1;
