-- One row per case. A case that another has taken over is left out.
CREATE OR REPLACE VIEW cases AS
SELECT c.case_id, from_ns(b.written_ns) AS ts, b.repo, b.commit_sha, c.evidence_run AS run_id,
       c.verdict, c.stage, c.tests, c.first_test, c.top_suspect, c.culprit
FROM stored.cases c JOIN stored.batches b USING (batch)
WHERE c.merged_into IS NULL;
