-- One row per case, those that another has taken over included.
SELECT case_id FROM stored.cases;
