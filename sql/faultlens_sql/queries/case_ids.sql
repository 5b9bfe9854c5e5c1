-- One row per case, those that another has taken over included.
SELECT DISTINCT case_id FROM stored.cases;
