-- One row per batch of a run, in the order of loading.
SELECT batch_id, kind, version, source, tables FROM stored.batches WHERE run_id = $run_id ORDER BY batch;
