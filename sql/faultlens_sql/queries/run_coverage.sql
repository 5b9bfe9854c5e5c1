-- One row per test and file of a run, for the files that a failing test or the whole run reached.
SELECT c.test_name, c.path, c.lines, coalesce(r.outcome, 'unknown') AS outcome
FROM coverage_bitmaps c LEFT JOIN test_results r USING (run_id, test_name)
WHERE c.run_id = $run_id AND c.in_repo
QUALIFY bool_or(r.outcome IN ('failed', 'errored') OR c.test_name IS NULL) OVER (PARTITION BY c.path);
