-- One row per line of a case's stored spectrum, if that was counted from these inputs.
SELECT path, line, failed, weight, passed FROM stored.spectra s JOIN stored.batches USING (batch)
WHERE batch_id LIKE $inputs || '%' ORDER BY s.rowid;
