-- One row: the number of a run's passing tests that a spectrum speaks of. Of a run whose job is
-- $own, those that were not traced are left out, since it is not known what they ran.
SELECT count(*) AS tests FROM test_results
WHERE run_id = $run_id AND outcome = 'passed' AND (
    NOT EXISTS (FROM stored.run_metadata WHERE run_id = $run_id AND job = $own)
    OR test_name IN (SELECT test_name FROM stored.coverage WHERE run_id = $run_id));
