-- One row per batch outside any run whose rows in this table are all of cases that do not stay.
SELECT batch_id FROM stored."{table}" JOIN stored.batches b USING (batch)
WHERE b.run_id IS NULL
GROUP BY batch_id
HAVING bool_and(coalesce(case_id IN (SELECT unnest($going::VARCHAR[])), false));
