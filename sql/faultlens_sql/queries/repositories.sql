-- One row per repository that the store holds anything of.
SELECT DISTINCT repo FROM batches WHERE repo IS NOT NULL ORDER BY repo;
