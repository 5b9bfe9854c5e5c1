-- One row per thread of a page, with its newest case that has every term of a search, the newest
-- first. Each row has the counts of all pages, and with no thread there is one row of them alone.
-- A term is a field's name, or '' for any field, and a text in lower case.
WITH asked AS MATERIALIZED (
    FROM stored.case_states
    WHERE ($repos::VARCHAR[] IS NULL OR list_contains($repos, repo))
      AND ($day::DATE IS NULL OR opened_at::DATE = $day)
), terms AS (
    SELECT unnest($fields::VARCHAR[]) AS wanted, unnest($texts::VARCHAR[]) AS text
), tested AS (
    -- One commit may be run for several branches, and has its cases only once.
    SELECT repo, commit_sha, list(DISTINCT branch) AS branches, list(DISTINCT pull_request) AS pulls
    FROM runs GROUP BY ALL
), searchable AS (
    SELECT case_id, unnest([
        ('test', array_to_string(tests, chr(10))),
        ('error', headline),
        ('branch', array_to_string(branches, chr(10))),
        ('author', concat_ws(chr(10), a.author, head.author, blamed.author)),
        ('commit', ' ' || concat_ws(' ', a.commit_sha, head_sha, culprit)),
        ('pr', ' ' || array_to_string(pulls, ' ') || ' '),
        ('case', ' ' || case_id),
        ('other', concat_ws(chr(10), a.subject, top_suspect, job))
    ]::STRUCT(field VARCHAR, value VARCHAR)[], recursive := true)
    FROM asked a LEFT JOIN tested USING (repo, commit_sha)
    LEFT JOIN commits head ON head.repo = a.repo AND head.commit_sha = a.head_sha
    LEFT JOIN commits blamed ON blamed.repo = a.repo AND blamed.commit_sha = a.culprit
    WHERE len($texts::VARCHAR[]) > 0
), matching AS (
    SELECT case_id FROM searchable JOIN terms ON wanted IN ('', field)
    -- A short word or number would begin many an id by chance.
    WHERE CASE WHEN field IN ('commit', 'case')
                   THEN (wanted <> '' OR length(text) >= 6) AND contains(value, ' ' || text)
               WHEN field = 'pr' THEN contains(value, ' ' || text || ' ')
               ELSE contains(lower(value), text) END
    GROUP BY case_id HAVING count(DISTINCT (wanted, text)) = len($texts::VARCHAR[])
), found AS MATERIALIZED (
    FROM asked WHERE len($texts::VARCHAR[]) = 0 OR case_id IN (FROM matching)
    QUALIFY row_number() OVER (PARTITION BY thread ORDER BY state <> 'open', place DESC, case_id) = 1
), page AS (
    SELECT case_id, repo, commit_sha, branch, pull_request, author, verdict, stage, state, tests,
           headline, top_suspect, culprit, opened_at, commits, first_commit
    FROM found WHERE $state = 'all' OR ($state = 'open') = (state = 'open')
    ORDER BY opened_at DESC, len(tests) DESC, case_id LIMIT $most OFFSET $skip
)
SELECT *
FROM (SELECT count(*) FILTER (state = 'open') AS open, count(*) FILTER (state <> 'open') AS closed FROM found)
LEFT JOIN page ON true ORDER BY opened_at DESC, len(tests) DESC, case_id;
