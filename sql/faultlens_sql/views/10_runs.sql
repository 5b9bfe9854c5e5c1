CREATE OR REPLACE MACRO from_ns(ns) AS make_timestamp(ns // 1000);

-- One row per loaded batch.
CREATE OR REPLACE VIEW batches AS
SELECT batch, batch_id, kind, version, source, run_id, repo, commit_sha, row_count,
       warnings, problems, from_ns(written_ns) AS written_at, via
FROM stored.batches;

-- One row per run. `ts` is when it ran if the evidence says so, otherwise when it was loaded.
CREATE OR REPLACE VIEW runs AS
WITH files AS (
    SELECT run_id, max(repo) AS repo, max(commit_sha) AS commit_sha, max(origin) AS origin,
           min(written_ns) AS written_ns, max(batch) AS last_batch, count(*) AS files
    FROM stored.batches WHERE run_id IS NOT NULL GROUP BY run_id
), described AS (
    SELECT run_id, arg_max(COLUMNS(* EXCLUDE (batch, run_id)), batch)
    FROM stored.run_metadata GROUP BY run_id
), heads AS (
    -- A fork's run does not name its pull request. Anyone can push a commit, so the repository
    -- must agree too.
    SELECT head_repo, head_sha, min(number) AS number FROM stored.pull_requests
    GROUP BY head_repo, head_sha HAVING count(DISTINCT (base_repo, number)) = 1
)
SELECT run_id, from_ns(coalesce(d.time_ns, f.written_ns)) AS ts, f.repo,
       coalesce(f.commit_sha, d.commit_sha) AS commit_sha, d.head_sha, d.branch, d.job, d.runtime,
       d.image_digest, d.env, d.feature_flags, d.variables, f.origin, f.files, f.last_batch,
       d.head_repo, coalesce(d.pull_request, h.number) AS pull_request
FROM files f LEFT JOIN described d USING (run_id)
LEFT JOIN heads h ON h.head_repo = d.head_repo AND h.head_sha = d.head_sha;
