-- One row per failing test of each stored spectrum that was counted from one of these inputs.
SELECT case_id, test_name, weight, passing
FROM stored.spectrum_tests t JOIN stored.batches USING (batch)
WHERE left(batch_id, 16) IN (SELECT unnest($inputs::VARCHAR[])) ORDER BY t.rowid;
