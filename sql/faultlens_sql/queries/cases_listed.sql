-- One row per case, of one run or of all: the newest run first, then the most failing tests.
SELECT document FROM stored.cases c JOIN stored.batches b USING (batch)
WHERE merged_into IS NULL AND ($run_id IS NULL OR evidence_run = $run_id)
ORDER BY max(b.written_ns) OVER (PARTITION BY evidence_run) DESC, tests DESC, first_test, case_id;
