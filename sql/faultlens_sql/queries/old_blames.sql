-- One row per batch of blame that was written before the cutoff. Git can give it again.
SELECT batch_id FROM stored.batches WHERE kind = 'blame' AND written_ns / 1e9 < $cutoff_s;
