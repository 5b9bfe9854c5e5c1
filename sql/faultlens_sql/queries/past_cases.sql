-- One row per case of a repository, the newest first, with the parts that cases are compared by.
WITH newest AS (
    SELECT case_id, commit_sha, written_ns FROM stored.latest_cases
    WHERE repo = $repo AND merged_into IS NULL AND evidence_run IS DISTINCT FROM $but_run
    ORDER BY written_ns DESC LIMIT $newest
)
SELECT case_id, commit_sha, (s.value ->> 'uncommitted')::BOOLEAN AS uncommitted,
       to_json(json_extract_string(f.value, '$[*].test')) AS tests,
       f.value ->> '$[0]' AS failure, i.value ->> '$' AS issue,
       r.value ->> '$.suspects[0].path' AS path, r.value ->> '$.suspects[0].symbol' AS symbol,
       concat_ws(' ', b.value ->> '$.culprit.subject', array_to_string(list_transform(
           list_filter(json_extract(a.value, '$[*]'),
                       lambda attempt: (attempt ->> '$.verification.passed') = 'true'),
           lambda attempt: attempt ->> '$.patch.summary'), ' ')) AS mending,
       landed_in
FROM newest
JOIN stored.case_field('subject') s USING (case_id)
JOIN stored.case_field('failures') f USING (case_id)
JOIN stored.case_field('issue') i USING (case_id)
JOIN stored.case_field('ranking') r USING (case_id)
JOIN stored.case_field('bisection') b USING (case_id)
JOIN stored.case_field('attempts') a USING (case_id)
LEFT JOIN (
    SELECT case_id, min(landed_in) AS landed_in FROM stored.patch_outcomes
    WHERE outcome IN ('merged', 'edited') GROUP BY case_id
) USING (case_id)
ORDER BY written_ns DESC;
