-- One row per given case, with what failed.
SELECT case_id, f.value ->> '$[0]' AS failure, i.value ->> '$' AS issue,
       json_extract_string(f.value, '$[*].test') AS tests
FROM stored.case_field('failures') f JOIN stored.case_field('issue') i USING (case_id)
WHERE case_id IN (SELECT unnest($ids::VARCHAR[]));
