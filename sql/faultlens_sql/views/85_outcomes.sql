-- One row per verified patch, as it stood when outcomes were last followed up.
CREATE OR REPLACE VIEW patch_outcomes AS
SELECT o.case_id, c.repo, o.patch_id, o.source, o.outcome, o.detail, o.landed_in,
       from_ns(o.landed_ns) AS landed_at, o.reverted_in
FROM stored.patch_outcomes o JOIN cases c USING (case_id);

-- One row per case. Of several patches, the one that got furthest gives the outcome.
CREATE OR REPLACE VIEW case_outcomes AS
WITH furthest AS (
    SELECT case_id, arg_min(outcome, list_position(
        ['merged', 'edited', 'reverted', 'superseded', 'open', 'closed', 'unknown'], outcome
    )) AS outcome
    FROM stored.patch_outcomes GROUP BY case_id
)
SELECT c.case_id, c.repo, c.verdict, c.stage, f.outcome, from_ns(c.opened_ns) AS opened_at,
       (c.reproduced_ns - c.opened_ns) / 1e9 AS seconds_to_reproduction,
       (c.verified_ns - c.opened_ns) / 1e9 AS seconds_to_patch,
       (r.green_ns - r.red_ns) / 1e9 AS seconds_to_green, r.green_commit
FROM stored.latest_cases c
LEFT JOIN furthest f USING (case_id) LEFT JOIN stored.recoveries r USING (case_id)
WHERE c.merged_into IS NULL;
