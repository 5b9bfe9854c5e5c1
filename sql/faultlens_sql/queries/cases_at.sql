-- One row per case of a commit.
SELECT document FROM stored.cases JOIN stored.batches b USING (batch)
WHERE b.repo = $repo AND b.commit_sha = $commit;
