-- One row per test that its flakiness or the settings put in quarantine.
WITH listed AS (
    SELECT DISTINCT h.repo, coalesce(h.test_name, name) AS test_name
    FROM unnest($listed::VARCHAR[]) AS settings (name)
    LEFT JOIN test_history h ON h.reported_name = name AND ($repo::VARCHAR IS NULL OR h.repo = $repo)
), entries AS (
    SELECT *, 'flaky' AS reason FROM quarantine WHERE $repo::VARCHAR IS NULL OR repo = $repo
    UNION ALL BY NAME
    SELECT coalesce(repo, $repo) AS repo, test_name, 'settings' AS reason FROM listed
)
SELECT * FROM entries
QUALIFY row_number() OVER (PARTITION BY repo, test_name ORDER BY reason) = 1
ORDER BY flakiness DESC, test_name, repo;
