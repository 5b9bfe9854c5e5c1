-- One row per batch of a run, in the order of loading.
SELECT batch, batch_id, run_id, repo, commit_sha, kind, version, source, via, row_count, tables
FROM stored.batches WHERE run_id = $run_id ORDER BY batch;
