-- Queries ask for one run. So that DuckDB can push that filter down to the tables, every join and
-- grouping here has `run_id` in it, and shared steps are views rather than CTEs.

-- One row per failure in a job's log that names its test only in part, and failure in a report of
-- the same run that it may be.
CREATE OR REPLACE VIEW stored.logged_names AS
SELECT l.run_id, l.test_name AS alias, r.test_name
FROM stored.test_records l JOIN stored.test_records r USING (run_id)
WHERE l.attempts = 0 AND l.runner IN ('go', 'tap')
  AND r.attempts > 0 AND r.outcome IN ('failed', 'errored', 'flaky')
  AND ends_with(' ' || l.name, ' ' || trim(r.name))
  AND (l.classname IS NULL OR ends_with('/' || l.classname, '/' || r.classname));

-- One row per other name of a test in a run, such as `classname::name`, that fits exactly one test.
CREATE OR REPLACE VIEW stored.test_ids AS
SELECT run_id, alias, min(test_name) AS test_name
FROM (SELECT run_id, alias, test_name FROM stored.test_aliases UNION ALL FROM stored.logged_names)
GROUP BY run_id, alias HAVING count(DISTINCT test_name) = 1;

-- One row per `testcase` element.
CREATE OR REPLACE VIEW test_records AS
SELECT r.run_id, coalesce(i.test_name, r.test_name) AS test_name, from_ns(r.time_ns) AS ts,
       r.* EXCLUDE (run_id, test_name, time_ns)
FROM stored.test_records r
LEFT JOIN stored.test_ids i ON i.run_id = r.run_id AND i.alias = r.test_name;

-- One row per test in a run, attempts merged. A failure stands unless its runner retried it:
-- a pass beside it may be another browser, machine or data row.
CREATE OR REPLACE VIEW test_results AS
SELECT run_id, test_name,
       CASE WHEN bool_or(outcome = 'failed' AND NOT retried) THEN 'failed'
            WHEN bool_or(outcome = 'errored' AND NOT retried) THEN 'errored'
            WHEN bool_and(outcome = 'skipped' OR retried) THEN 'skipped'
            WHEN bool_or(outcome = 'flaky' OR retried) THEN 'flaky'
            ELSE 'passed' END AS outcome,
       greatest(sum(attempts), 1)::BIGINT AS attempts, sum(duration_s) AS duration_s,
       coalesce(string_agg(message, chr(10) ORDER BY batch, position)
                    FILTER (outcome IN ('failed', 'errored') AND NOT retried),
                max(message)) AS message,
       min(scope) AS scope, min(classname) AS classname, min(name) AS name, min(path) AS path,
       min(line) AS line
FROM test_records GROUP BY run_id, test_name;

CREATE OR REPLACE MACRO stored.name_parts(name) AS string_split_regex(name, '::|[.#/]');

-- One row per test and short name that only its function has: `test_cart.test_total`, `test_total`.
-- Coverage tools that do not know the runner's ids name tests in this way.
CREATE OR REPLACE VIEW stored.test_short_names AS
SELECT run_id, short_name, unnest(test_names) AS test_name
FROM (
    SELECT run_id, short_name, any_value(test_names) AS test_names
    FROM (
        SELECT run_id, test_names, unnest(list_transform(
                   range(len(parts)), lambda n: array_to_string(parts[n + 1:], '.'))) AS short_name
        FROM (
            SELECT run_id, list(DISTINCT test_name) AS test_names,
                   stored.name_parts(concat_ws('.', classname, split_part(name, '[', 1))) AS parts
            FROM main.test_records WHERE scope = 'test' AND outcome <> 'skipped'
            GROUP BY run_id, parts
        )
    )
    GROUP BY run_id, short_name HAVING count(*) = 1
);

-- One row per name in a run's coverage that is not a test's own, and test that it stands for.
CREATE OR REPLACE VIEW stored.coverage_names AS
SELECT c.run_id, c.test_name AS reported, coalesce(i.test_name, s.test_name) AS test_name
FROM (SELECT DISTINCT run_id, test_name FROM stored.coverage) c
ANTI JOIN main.test_records t ON t.run_id = c.run_id AND t.test_name = c.test_name
LEFT JOIN stored.test_ids i ON i.run_id = c.run_id AND i.alias = c.test_name
LEFT JOIN stored.test_short_names s
    ON s.run_id = c.run_id AND s.short_name = array_to_string(stored.name_parts(c.test_name), '.');

-- One row per run, test and file, with `test_name` as in `test_results`. Line N is bit N of `lines`.
CREATE OR REPLACE VIEW coverage_bitmaps AS
SELECT run_id, test_name, path,
       CASE WHEN len(parts) = 1 OR size = 0 THEN parts[1]
            ELSE list_bit_or(list_transform(parts, lambda part:
                     (part || repeat('\x00'::BLOB, size - octet_length(part)))::BIT))::BLOB
       END AS lines,
       in_repo
FROM (
    SELECT c.run_id, coalesce(n.test_name, c.test_name) AS test_name, c.path,
           list(c.lines) AS parts, max(octet_length(c.lines)) AS size, bool_or(c.in_repo) AS in_repo
    FROM stored.coverage c
    LEFT JOIN stored.coverage_names n ON n.run_id = c.run_id AND n.reported = c.test_name
    GROUP BY ALL
);

-- One row per frame of a failing test in a file with coverage. JaCoCo leaves out a line that throws.
CREATE OR REPLACE VIEW stored.stack_lines AS
SELECT f.run_id, CASE WHEN c.per_test THEN coalesce(i.test_name, e.test_name) END AS test_name,
       f.path, f.in_repo, f.line
FROM stored.frames f
JOIN stored.errors e USING (run_id, batch, error_id, exception)
JOIN (
    SELECT run_id, path, count(test_name) > 0 AS per_test FROM stored.coverage GROUP BY run_id, path
) c USING (run_id, path)
LEFT JOIN stored.test_ids i ON i.run_id = f.run_id AND i.alias = e.test_name
WHERE e.source = 'test' AND f.in_repo AND f.line > 0;

-- One row per line hit. `test_name` is null when the report is not per test.
CREATE OR REPLACE VIEW covered_lines AS
SELECT run_id, test_name, path, in_repo,
       unnest(list_filter(range(bit_length(bits)), lambda n: get_bit(bits, n::INTEGER) = 1)) AS line
FROM (SELECT *, lines::BIT AS bits FROM coverage_bitmaps WHERE octet_length(lines) > 0)
UNION
FROM stored.stack_lines;

-- One row per run that has coverage: how many of the tests that ran have lines of their own.
CREATE OR REPLACE VIEW coverage_join AS
SELECT run_id, bool_or(covered AND test_name IS NOT NULL) AS per_test,
       count(*) FILTER (ran) AS tests, count(*) FILTER (ran AND covered) AS joined,
       joined / nullif(tests, 0) AS share
FROM (
    SELECT run_id, test_name, bool_or(ran) AS ran, bool_or(NOT ran) AS covered
    FROM (
        SELECT run_id, test_name, true AS ran
        FROM test_records WHERE scope = 'test' AND outcome <> 'skipped'
        UNION ALL
        SELECT run_id, test_name, false FROM coverage_bitmaps
    )
    GROUP BY run_id, test_name
)
GROUP BY run_id HAVING bool_or(covered);
