-- One row per pair of files, those that most often changed together first.
SELECT * FROM co_changes
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY together DESC, coupling DESC, path, other_path, repo;
