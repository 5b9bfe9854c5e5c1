-- One row per trial merge of the given head whose runs are all of builds that a later one of the
-- same name has passed in place of, as when a request is tested again after its base was mended.
SELECT r.commit_sha FROM runs r LEFT JOIN builds b USING (run_id)
WHERE r.repo = $repo AND r.head_sha = $head AND r.commit_sha <> $head
GROUP BY r.commit_sha
HAVING bool_and(NOT coalesce(b.passed, true) AND EXISTS (
    FROM builds later WHERE later.repo = $repo AND later.commit_sha = $head AND later.name = b.name
      AND later.build_id > b.build_id AND later.passed));
