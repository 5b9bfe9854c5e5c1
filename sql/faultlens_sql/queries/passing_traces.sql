-- One row per trace that did not fail and did one of the operations `$wanted`, most alike first.
-- Likeness is the share of operations, of the two traces together, that both have.
WITH known AS MATERIALIZED (FROM traces),
failing AS (
    FROM known WHERE trace_id = $trace_id AND test_name IS NOT DISTINCT FROM $test_name
)
SELECT t.trace_id, t.test_name,
       len(list_intersect(t.operations, f.operations))
           / len(list_distinct(t.operations || f.operations)) AS likeness
FROM known t, failing f
WHERE NOT t.failed
  AND (f.failed OR f.test_name IN (
      SELECT test_name FROM test_results WHERE run_id = $run_id AND outcome IN ('failed', 'errored')))
  AND (t.trace_id <> f.trace_id OR t.test_name <> f.test_name)
  AND list_has_any(t.operations, $wanted::STRUCT(service VARCHAR, name VARCHAR)[])
ORDER BY likeness DESC, abs(epoch(t.ts) - epoch(f.ts)), t.trace_id, t.test_name
LIMIT $limit;
