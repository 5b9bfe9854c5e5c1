-- One row per file of a repository that its history changed, as of the commit that was last scored.
-- A change as old as that commit adds 1 to `score`, and one that is a half-life older adds a half.
CREATE OR REPLACE VIEW churn_scores AS
SELECT b.repo, c.path, c.score, c.commits, b.commit_sha
FROM stored.churn_scores c JOIN stored.batches b USING (batch);

-- One row per case and line that one of its failing tests ran, with the tests that ran it.
CREATE OR REPLACE VIEW spectra AS
SELECT case_id, path, line, failed, passed FROM stored.spectra;
