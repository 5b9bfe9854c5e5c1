-- At most one row: the run.
SELECT * FROM runs WHERE run_id = $run_id;
