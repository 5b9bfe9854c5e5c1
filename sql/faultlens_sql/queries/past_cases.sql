-- One row per case of a repository, the newest first, with the parts that cases are compared by.
WITH newest AS (
    SELECT case_id, evidence_run, b.commit_sha, b.written_ns, document::JSON AS d
    FROM stored.cases JOIN stored.batches b USING (batch)
    WHERE b.repo = $repo AND merged_into IS NULL
    ORDER BY b.written_ns DESC LIMIT $newest
)
SELECT case_id, evidence_run, commit_sha, (d ->> '$.subject.uncommitted')::BOOLEAN AS uncommitted,
       to_json(json_extract_string(d, '$.failures[*].test')) AS tests,
       d ->> '$.failures[0]' AS failure, d ->> '$.issue' AS issue,
       d ->> '$.ranking.suspects[0].path' AS path, d ->> '$.ranking.suspects[0].symbol' AS symbol,
       concat_ws(' ', d ->> '$.bisection.culprit.subject', array_to_string(list_transform(
           list_filter(json_extract(d, '$.attempts[*]'),
                       lambda attempt: (attempt ->> '$.verification.passed') = 'true'),
           lambda attempt: attempt ->> '$.patch.summary'), ' ')) AS mending,
       landed_in
FROM newest LEFT JOIN (
    SELECT case_id, min(landed_in) AS landed_in FROM stored.patch_outcomes
    WHERE outcome IN ('merged', 'edited') GROUP BY case_id
) USING (case_id)
ORDER BY written_ns DESC;
