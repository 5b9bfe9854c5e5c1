-- One row per `classname::name` of a run that stands for exactly one of the runner's own ids.
CREATE OR REPLACE VIEW stored.test_ids AS
SELECT run_id, alias, min(test_name) AS test_name
FROM stored.test_aliases GROUP BY run_id, alias HAVING count(DISTINCT test_name) = 1;

-- One row per `testcase` element.
CREATE OR REPLACE VIEW test_records AS
SELECT r.run_id, coalesce(i.test_name, r.test_name) AS test_name, from_ns(r.time_ns) AS ts,
       r.* EXCLUDE (run_id, test_name, time_ns)
FROM stored.test_records r
LEFT JOIN stored.test_ids i ON i.run_id = r.run_id AND i.alias = r.test_name;

-- One row per test in a run, attempts merged.
CREATE OR REPLACE VIEW test_results AS
SELECT run_id, test_name, arg_max(outcome, (batch, position)) AS outcome, count(*) AS attempts,
       sum(duration_s) AS duration_s, max(message) AS message, min(scope) AS scope,
       min(classname) AS classname, min(name) AS name, min(path) AS path, min(line) AS line
FROM test_records GROUP BY run_id, test_name;

-- One row per line hit. `test_name` is null when the report is not per test.
CREATE OR REPLACE VIEW covered_lines AS
SELECT DISTINCT run_id, test_name, path, in_repo,
       unnest(list_filter(range(bit_length(bits)), lambda n: get_bit(bits, n::INTEGER) = 1)) AS line
FROM (SELECT *, lines::BIT AS bits FROM stored.coverage WHERE octet_length(lines) > 0);
