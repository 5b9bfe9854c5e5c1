-- One row per given case, with what failed.
SELECT case_id, found[1] AS failure, found[2] AS issue,
       json_extract_string(coalesce(found[3], '[]'), '$[*].test') AS tests
FROM (
    SELECT case_id, json_extract_string(document, ['$.failures[0]', '$.issue', '$.failures']) AS found
    FROM stored.cases WHERE case_id IN (SELECT unnest($ids::VARCHAR[]))
);
