-- One row per recent case that has a verified patch, or whose tests have not passed again.
SELECT document FROM stored.cases c JOIN stored.batches b USING (batch)
WHERE merged_into IS NULL AND b.written_ns > $since_ns AND (
    verdict = 'patch_verified'
    OR (tests > 0 AND case_id NOT IN (SELECT case_id FROM stored.recoveries)))
ORDER BY b.repo, case_id;
