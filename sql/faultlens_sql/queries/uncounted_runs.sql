-- One row per run with tests or coverage that has changed since it was last counted.
SELECT run_id, max(batch) AS last_batch FROM stored.batches WHERE run_id IS NOT NULL
GROUP BY run_id
HAVING bool_or(list_has_any(tables, ['test_records', 'coverage']))
EXCEPT SELECT run_id, last_batch FROM stored.run_sizes;
