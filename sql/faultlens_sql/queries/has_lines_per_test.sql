-- One row if the run has coverage that joins to its tests, otherwise none.
SELECT 1 FROM coverage_join WHERE run_id = $run_id AND joined > 0;
