-- One row per file that one of the given commits changed, the last of those commits first.
SELECT commit_sha, epoch_ns(ts) AS committed_ns, path, old_path, status
FROM file_changes
JOIN unnest($commits::VARCHAR[]) WITH ORDINALITY AS given (commit_sha, place) USING (commit_sha)
WHERE repo = $repo
ORDER BY place DESC, path;
