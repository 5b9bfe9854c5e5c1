-- One row per case of the service that stands at the given stage, in the order of the queue: what
-- someone asked for, the newest commit of each branch in the order of arrival, the commits before
-- those, and last the cases that are no longer open. Each time that someone asks for a case again
-- is a new piece of work, with attempts of its own.
WITH asked AS (
    SELECT case_id, count(*) AS times FROM stored.decisions WHERE action = 'rerun' GROUP BY case_id
), ranked AS (
    SELECT *, dense_rank() OVER (
        PARTITION BY repo, branch, pull_request ORDER BY struct_extract(place, 1) DESC,
        struct_extract(place, 2) DESC, commit_sha) AS age
    FROM stored.case_states
)
SELECT case_id, concat_ws('@', case_id, times) AS key, batch
FROM ranked LEFT JOIN asked USING (case_id)
WHERE unattended AND stage = $stage AND batch > $cursor
ORDER BY times IS NULL, state <> 'open', age, batch;
