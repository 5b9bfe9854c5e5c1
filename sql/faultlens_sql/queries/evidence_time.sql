-- One row: when the newest batch of a run was written.
SELECT max(written_ns) AS written_ns FROM stored.batches WHERE run_id = $run_id;
