-- One row per case of a commit, the one that changed last at the end.
SELECT case_id FROM stored.case_revisions WHERE repo = $repo AND commit_sha = $commit
GROUP BY case_id ORDER BY max(batch);
