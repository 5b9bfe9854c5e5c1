-- One row per commit of which the service has lately learnt something that may be published.
WITH recent AS (
    SELECT * FROM stored.batches
    WHERE batch > $cursor AND written_ns > $since_ns AND repo IS NOT NULL
)
SELECT repo, commit_sha FROM recent
WHERE commit_sha IS NOT NULL AND (
    kind = 'build'
    OR origin = 'ingest' AND batch IN (SELECT batch FROM stored.test_records WHERE batch > $cursor)
    OR batch IN (SELECT batch FROM stored.cases WHERE unattended AND stage <> 'opened')
)
UNION
-- A pull request is often opened after its commit was tested.
SELECT repo, head_sha FROM recent JOIN stored.pull_requests USING (batch)
WHERE kind = 'pull_request' AND head_sha IN (SELECT commit_sha FROM cases);
