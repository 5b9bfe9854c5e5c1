-- One row per failing test of a run, with the first record of its failure.
SELECT test_name, r.scope, r.classname, r.name, r.path, r.message, r.details, r.trace_id
FROM test_records r
SEMI JOIN (FROM test_results WHERE run_id = $run_id AND outcome IN ('failed', 'errored'))
    USING (run_id, test_name)
WHERE run_id = $run_id AND r.outcome IN ('failed', 'errored')
QUALIFY row_number() OVER (PARTITION BY test_name ORDER BY r.retried, r.batch, r.position) = 1
ORDER BY test_name;
