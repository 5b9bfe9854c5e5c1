-- One row per failing test of a case's stored spectrum, if that was counted from these inputs.
SELECT test_name, weight, passing FROM stored.spectrum_tests t JOIN stored.batches USING (batch)
WHERE batch_id LIKE $inputs || '%' ORDER BY t.rowid;
