-- One row per open alert in a static analysis tool's report.
CREATE OR REPLACE VIEW static_alerts AS
SELECT a.run_id, b.repo, b.commit_sha, a.* EXCLUDE (batch, run_id)
FROM stored.static_alerts a JOIN stored.batches b USING (batch);
