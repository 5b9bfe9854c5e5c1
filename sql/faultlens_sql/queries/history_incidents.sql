-- One row per error signature, the one seen last first.
SELECT * FROM incidents
WHERE $repo::VARCHAR IS NULL OR repo = $repo
ORDER BY last_seen DESC, occurrences DESC, signature, repo;
