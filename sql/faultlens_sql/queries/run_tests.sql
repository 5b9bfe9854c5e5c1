-- One row per test of a run, with the names and the file that its report gave.
SELECT test_name, outcome, classname, name, path FROM test_results
WHERE run_id = $run_id AND scope = 'test' ORDER BY test_name;
