-- One row per stored run of lines of the given files at a commit, as `BlameRange` has them.
SELECT path, first_line, last_line, written_by AS sha, epoch_ns(written_at) AS committed_ns,
       hidden_by
FROM blame
WHERE repo = $repo AND commit_sha = $commit AND path IN (SELECT unnest($paths::VARCHAR[]))
ORDER BY path, first_line;
