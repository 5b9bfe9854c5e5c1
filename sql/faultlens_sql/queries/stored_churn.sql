-- One row per file in a repository's stored churn, if that was scored from these inputs.
SELECT path, score AS churn, commits FROM stored.churn_scores JOIN stored.batches USING (batch)
WHERE batch_id LIKE $inputs || '%';
