-- At most one row: the run whose evidence arrived last.
SELECT run_id FROM stored.batches WHERE run_id IS NOT NULL ORDER BY batch DESC LIMIT 1;
