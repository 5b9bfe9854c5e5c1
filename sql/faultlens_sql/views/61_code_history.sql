-- One row per change to a file that still exists, under the name that the file has now.
CREATE OR REPLACE VIEW stored.followed_changes AS
WITH RECURSIVE changes AS (
    SELECT c.repo, c.commit_sha, c.ts, c.author, c.sequence, f.path, f.old_path, f.status,
           f.added, f.removed, count(*) OVER (PARTITION BY c.sequence) AS files_in_commit
    FROM stored.file_changes f
    JOIN stored.ordered_commits c ON c.batch = f.batch AND c.commit_sha = f.sha
), renames AS (
    SELECT repo, old_path, path, sequence FROM changes WHERE status = 'renamed'
), links AS MATERIALIZED (
    SELECT r.*, later.sequence AS next
    FROM renames r
    ASOF LEFT JOIN renames later ON later.repo = r.repo AND later.old_path = r.path
                                AND later.sequence > r.sequence
), last_names AS (
    -- One row per rename, with the path at which the renames after it leave the file.
    SELECT repo, old_path, sequence, path FROM links WHERE next IS NULL
    UNION ALL
    SELECT l.repo, l.old_path, l.sequence, n.path
    FROM links l JOIN last_names n ON n.sequence = l.next AND n.old_path = l.path
), followed AS (
    SELECT c.* REPLACE (coalesce(n.path, c.path) AS path)
    FROM changes c
    ASOF LEFT JOIN last_names n ON n.repo = c.repo AND n.old_path = c.path
                               AND n.sequence > c.sequence
), vacated AS (
    SELECT repo, coalesce(old_path, path) AS path, max(sequence) AS sequence
    FROM changes WHERE status IN ('deleted', 'renamed') GROUP BY ALL
)
SELECT f.* FROM followed f LEFT JOIN vacated v USING (repo, path)
-- A later edit does not bring a file back: it was made on a branch that still had it.
QUALIFY v.sequence IS NULL OR v.sequence
    < max(f.sequence) FILTER (status IN ('added', 'renamed')) OVER (PARTITION BY repo, path);

-- One row per file, over the stored commits of every branch.
CREATE OR REPLACE VIEW churn AS
SELECT repo, path, count(DISTINCT commit_sha) AS commits, count(DISTINCT author) AS authors,
       sum(added)::BIGINT AS added, sum(removed)::BIGINT AS removed, max(ts) AS last_changed
FROM stored.followed_changes GROUP BY repo, path;

-- One row per pair of files that at least two commits changed together. A commit of more than 30
-- files is a reformatting or an import, and says nothing of what belongs together.
CREATE OR REPLACE VIEW co_changes AS
WITH changes AS (
    SELECT repo, path, sequence, count(*) OVER (PARTITION BY repo, path) AS commits
    FROM stored.followed_changes WHERE files_in_commit <= 30 GROUP BY repo, path, sequence
)
SELECT a.repo, a.path, b.path AS other_path, count(*) AS together,
       together / (a.commits + b.commits - together) AS coupling
FROM changes a JOIN changes b ON a.sequence = b.sequence AND a.path < b.path
GROUP BY a.repo, a.path, b.path, a.commits, b.commits HAVING together >= 2;

-- One row per reverting commit and commit that it reverts.
CREATE OR REPLACE VIEW reverts AS
WITH claims AS (
    SELECT repo, commit_sha, ts, subject, sequence,
           regexp_extract(subject, '^Revert "(.+)"(?: \(#\d+\))?$', 1) AS quoted,
           regexp_extract_all(body, 'This reverts commit ([0-9a-f]{7,64})', 1) AS ids
    FROM stored.ordered_commits WHERE quoted <> '' OR ids <> []
), named AS (
    SELECT *, unnest(CASE WHEN ids = [] THEN [NULL] ELSE list_distinct(ids) END) AS id FROM claims
), targets AS (
    -- A squashed revert only quotes the subject, without the `(#12)` that squashing added to it.
    SELECT repo, commit_sha, ts, subject, sequence, unnest(list_distinct([
               left(commit_sha, 7), subject, regexp_replace(subject, ' \(#\d+\)$', '')])) AS key
    FROM stored.ordered_commits
), matched AS (
    SELECT n.repo, n.commit_sha, n.ts, n.subject, n.id, n.quoted,
           list(t) FILTER (t.commit_sha IS NOT NULL) AS found
    FROM named n LEFT JOIN targets t
      ON t.repo = n.repo AND t.key = coalesce(left(n.id, 7), n.quoted)
     AND coalesce(starts_with(t.commit_sha, n.id), t.sequence < n.sequence)
    GROUP BY ALL
)
SELECT repo, commit_sha, ts, subject, coalesce(reverted.commit_sha, id) AS reverted_sha,
       coalesce(reverted.subject, nullif(quoted, '')) AS reverted_subject,
       reverted.ts AS reverted_ts
FROM (SELECT *, CASE WHEN len(found) = 1 THEN found[1] END AS reverted FROM matched);
