-- One row per case of the given repositories, the newest first, with whether it is still open.
SELECT c.case_id AS id, c.repo, c.commit_sha AS commit, c.verdict, c.stage, c.top_suspect, c.culprit,
       coalesce(o.opened_at, c.ts) AS opened,
       CASE WHEN o.outcome IN ('merged', 'edited') THEN 'its patch was merged'
            WHEN o.green_commit IS NOT NULL THEN 'green again' END AS outcome
FROM cases c LEFT JOIN case_outcomes o USING (case_id)
WHERE $repos::VARCHAR[] IS NULL OR list_contains($repos, c.repo)
ORDER BY opened DESC, c.tests DESC, id;
