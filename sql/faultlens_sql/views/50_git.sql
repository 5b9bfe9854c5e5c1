-- One row per commit of a repository. Once a shallow clone is deepened, its old boundary is read
-- again, and the later reading counts.
CREATE OR REPLACE VIEW stored.distinct_commits AS
SELECT b.repo, c.sha AS commit_sha, from_ns(c.committed_ns) AS ts,
       from_ns(c.authored_ns) AS authored_at, c.author, c.subject, c.body,
       list_filter(string_split(c.parents, ' '), lambda parent: parent <> '') AS parents,
       c.is_boundary, c.batch, c.position
FROM stored.commits c JOIN stored.batches b USING (batch)
QUALIFY row_number() OVER (PARTITION BY b.repo, c.sha ORDER BY c.is_boundary, c.batch) = 1;

-- One row per commit of a repository.
CREATE OR REPLACE VIEW commits AS
SELECT * EXCLUDE (batch, position) FROM stored.distinct_commits;

-- One row per commit. `sequence` rises with time, also among the commits of one second.
CREATE OR REPLACE VIEW stored.ordered_commits AS
SELECT *, row_number() OVER (ORDER BY ts NULLS FIRST, batch, position DESC) AS sequence
FROM stored.distinct_commits;

-- One row per file that a commit changed.
CREATE OR REPLACE VIEW file_changes AS
SELECT c.repo, c.commit_sha, c.ts, f.* EXCLUDE (batch, run_id, sha)
FROM stored.file_changes f JOIN stored.distinct_commits c ON c.batch = f.batch AND c.commit_sha = f.sha;

-- One row per run of lines that a commit changed.
CREATE OR REPLACE VIEW hunks AS
SELECT c.repo, c.commit_sha, c.ts, h.* EXCLUDE (batch, run_id, sha)
FROM stored.hunks h JOIN stored.distinct_commits c ON c.batch = h.batch AND c.commit_sha = h.sha;

-- One row per run of lines that one commit wrote last, for the files that a case ranked.
CREATE OR REPLACE VIEW blame AS
SELECT b.repo, b.commit_sha, l.path, l.first_line, l.last_line, l.sha AS written_by,
       from_ns(l.committed_ns) AS written_at, l.hidden_by
FROM stored.blame l JOIN stored.batches b USING (batch)
QUALIFY rank() OVER (PARTITION BY b.repo, b.commit_sha, l.path ORDER BY b.written_ns DESC, batch) = 1;
