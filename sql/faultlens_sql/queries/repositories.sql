-- One row per repository that the store holds anything of.
SELECT repo FROM (SELECT repo FROM batches UNION SELECT repo FROM spans) WHERE repo IS NOT NULL;
