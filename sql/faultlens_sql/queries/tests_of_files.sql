-- One row per test of a run and file among the given ones that it ran, the quickest test first.
SELECT c.test_name, c.path, c.lines, r.outcome, coalesce(r.duration_s, 0) AS duration_s
FROM coverage_bitmaps c JOIN test_results r USING (run_id, test_name)
WHERE c.run_id = $run_id AND list_contains($paths, c.path) AND r.scope = 'test'
ORDER BY duration_s, c.test_name;
