-- One row per verified patch of the given repositories, or of all, the latest to land first.
FROM patch_outcomes WHERE $repos::VARCHAR[] IS NULL OR list_contains($repos::VARCHAR[], repo)
ORDER BY landed_at DESC, case_id, patch_id;
