-- One row per case of the given repositories, or of all, the newest first.
FROM case_outcomes WHERE $repos::VARCHAR[] IS NULL OR list_contains($repos::VARCHAR[], repo)
ORDER BY opened_at DESC, case_id;
