-- One row if runs say that the commit is a trial merge, with the head of its pull request.
SELECT head_sha FROM runs WHERE repo = $repo AND commit_sha = $commit AND head_sha IS NOT NULL
ORDER BY last_batch DESC LIMIT 1;
