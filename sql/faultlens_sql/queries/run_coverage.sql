-- One row per report, test and file of a run, for the files that a failing test or the whole run
-- reached. `coverage_bitmaps` would merge the reports, at three times the time and memory.
WITH parts AS NOT MATERIALIZED (
    SELECT coalesce(n.test_name, c.test_name) AS test_name, c.path, c.lines, c.in_repo, r.outcome
    FROM stored.coverage c
    LEFT JOIN stored.coverage_names n ON n.run_id = c.run_id AND n.reported = c.test_name
    LEFT JOIN (FROM test_results WHERE run_id = $run_id) r
        ON r.test_name = coalesce(n.test_name, c.test_name)
    WHERE c.run_id = $run_id
)
SELECT test_name, path, lines, coalesce(outcome, 'unknown') AS outcome
FROM parts
WHERE path IN (
    SELECT path FROM parts GROUP BY path
    HAVING bool_or(in_repo) AND bool_or(outcome IN ('failed', 'errored') OR test_name IS NULL)
);
