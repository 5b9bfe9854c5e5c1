-- One row per file, the most often changed first.
SELECT * FROM churn
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY commits DESC, path, repo;
