-- One row per line of each stored spectrum that was counted from one of these inputs.
SELECT case_id, path, line, failed, weight, passed
FROM stored.spectra s JOIN stored.batches USING (batch)
WHERE left(batch_id, 16) IN (SELECT unnest($inputs::VARCHAR[])) ORDER BY s.rowid;
