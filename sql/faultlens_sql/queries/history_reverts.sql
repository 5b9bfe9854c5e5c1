-- One row per reverted commit, the newest revert first.
SELECT * FROM reverts
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY ts DESC, commit_sha, reverted_sha, repo;
