-- One row per case for which a pull request was opened, with what the forge last said of it.
SELECT case_id, pull_request AS number, coalesce(state, 'open') AS state, merge_commit
FROM publications WHERE channel = 'pull_request' AND NOT shadow AND pull_request IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY case_id ORDER BY ts DESC) = 1;
