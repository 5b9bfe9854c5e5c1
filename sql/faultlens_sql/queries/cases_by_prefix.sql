-- One row per case whose id starts with the prefix.
SELECT DISTINCT case_id FROM stored.cases WHERE starts_with(case_id, $prefix) ORDER BY case_id;
