-- At most one row: how far the run's tests joined to its coverage.
SELECT * FROM coverage_join WHERE run_id = $run_id;
