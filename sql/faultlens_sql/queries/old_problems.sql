-- One row per problem of the service that was last reported before the given time.
SELECT batch_id FROM stored.batches WHERE kind = 'problem' AND written_ns / 1e9 < $cutoff_s;
