-- One row: the number of the newest batch.
SELECT coalesce(max(batch), 0) AS batch FROM stored.batches;
