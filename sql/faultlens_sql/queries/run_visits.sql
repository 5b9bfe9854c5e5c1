-- One row per followed test of a run, and line that it ran.
SELECT test_name, path, line, last_step, raised, statements
FROM stored.visits WHERE run_id = $run_id
