-- At most one row: when a test last passed before the given run, in the same repository.
SELECT h.ts FROM test_history h JOIN runs given ON given.run_id = $run_id AND given.repo = h.repo
WHERE h.test_name = $test AND h.outcome = 'passed' AND h.ts < given.ts
ORDER BY h.ts DESC LIMIT 1;
