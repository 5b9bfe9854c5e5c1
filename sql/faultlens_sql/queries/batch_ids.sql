-- One row per batch that is loaded.
SELECT batch_id FROM stored.batches;
