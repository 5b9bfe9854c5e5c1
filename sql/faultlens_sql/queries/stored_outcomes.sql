-- One row per verified patch that has been followed up, as it is stored.
SELECT * EXCLUDE (batch, run_id) FROM stored.patch_outcomes ORDER BY case_id, patch_id;
