-- One row per run, of these, that has several reports.
SELECT run_id FROM stored.batches
WHERE run_id IN (SELECT unnest($run_ids::VARCHAR[])) AND list_contains(tables, 'test_records')
GROUP BY run_id HAVING count(*) > 1;
