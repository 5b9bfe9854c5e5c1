-- One row per name under which a test that has flaked was reported, its jobs taken together.
SELECT DISTINCT h.reported_name AS test_name, s.flakiness
FROM test_history h JOIN (
    SELECT test_name, sum(flakes) / sum(runs) AS flakiness
    FROM test_health WHERE repo = $repo GROUP BY test_name HAVING sum(flakes) > 0
) s USING (test_name)
WHERE h.repo = $repo;
