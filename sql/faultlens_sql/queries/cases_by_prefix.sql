-- One row per case whose id starts with the prefix.
SELECT document FROM stored.cases WHERE starts_with(case_id, $prefix) ORDER BY case_id;
