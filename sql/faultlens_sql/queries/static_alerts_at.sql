-- One row per alert on a line of these files at a commit, whichever runs brought it.
SELECT DISTINCT tool, rule, level, message, path, line, end_line FROM static_alerts
WHERE repo = $repo AND commit_sha = $commit AND in_repo AND line IS NOT NULL
  AND list_contains($paths, path)
ORDER BY ALL;
