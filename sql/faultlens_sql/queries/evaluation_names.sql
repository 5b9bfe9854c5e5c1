-- One row per evaluation.
SELECT DISTINCT evaluation FROM stored.evaluations ORDER BY evaluation;
