-- One row per test of a run.
SELECT test_name, outcome FROM test_results WHERE run_id = $run_id;
