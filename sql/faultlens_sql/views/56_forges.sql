-- One row per workflow run or pipeline, at its last attempt.
CREATE OR REPLACE VIEW builds AS
SELECT b.repo, b.commit_sha, d.build_id, from_ns(b.written_ns) AS ts, d.name, d.passed,
       d.evidence_run AS run_id
FROM stored.builds d JOIN stored.batches b USING (batch)
QUALIFY row_number() OVER (PARTITION BY b.repo, d.build_id ORDER BY d.attempt DESC) = 1;

-- One row per comment, draft, message or upload, as it was last written. `state` is that of its
-- pull request, once the forge has been asked.
CREATE OR REPLACE VIEW publications AS
WITH states AS (
    SELECT b.repo, s.number AS pull_request, s.state, s.merge_commit, s.closed_ns
    FROM stored.pull_request_states s JOIN stored.batches b USING (batch)
)
SELECT from_ns(b.written_ns) AS ts, b.repo, b.commit_sha, p.channel, p.shadow, p.case_id,
       p.pull_request, p.url, s.state, s.merge_commit, from_ns(s.closed_ns) AS closed_at, p.body
FROM stored.publications p JOIN stored.batches b USING (batch)
LEFT JOIN states s ON s.repo = b.repo AND s.pull_request = p.pull_request;
