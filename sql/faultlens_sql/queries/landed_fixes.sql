-- One row per case of a repository whose fix is on the default branch, the latest first.
SELECT case_id, patch_id, outcome, landed_in FROM patch_outcomes
WHERE repo = $repo AND outcome IN ('merged', 'edited')
QUALIFY row_number() OVER (PARTITION BY case_id ORDER BY outcome DESC, patch_id) = 1
ORDER BY landed_at DESC, case_id;
