-- One row per piece of work that the service could not do since the given day, the latest first.
-- A case that was taken further afterwards is no longer one.
SELECT b.repo, b.problems[1] AS text, b.written_at AS ts, b.source AS case_id
FROM batches b LEFT JOIN cases c ON c.case_id = b.source
WHERE b.kind = 'problem' AND len(b.problems) > 0 AND b.written_at >= $since
  AND (c.ts > b.written_at) IS NOT TRUE
  AND ($repos::VARCHAR[] IS NULL OR list_contains($repos, b.repo) OR $unplaced AND b.repo IS NULL)
ORDER BY b.written_at DESC;
