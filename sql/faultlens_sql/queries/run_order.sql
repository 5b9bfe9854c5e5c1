-- One row per test of a run, in the order of its reports.
SELECT test_name, any_value(classname) AS classname, any_value(name) AS name,
       max(duration_s) FILTER (outcome <> 'passed') AS failed_after_s
FROM test_records WHERE run_id = $run_id AND scope = 'test' AND outcome <> 'skipped'
GROUP BY test_name ORDER BY min((batch, position));
