-- One row per given commit that the store holds.
SELECT commit_sha, is_boundary
FROM commits
WHERE repo = $repo AND commit_sha IN (SELECT unnest($commits::VARCHAR[]));
