-- One row per case of a repository that has the given test, signature or id, the newest first.
SELECT case_id, repo, commit_sha, branch, pull_request, author, verdict, stage, state, tests, headline,
       top_suspect, culprit, opened_at, commits, first_commit
FROM stored.case_states
WHERE repo = $repo AND (list_has_any(tests, $tests::VARCHAR[]) OR signature = $signature::VARCHAR
                        OR list_contains($ids::VARCHAR[], case_id))
ORDER BY opened_at DESC, case_id;
