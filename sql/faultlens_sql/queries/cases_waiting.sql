-- One row per case of the service that stands at the given stage.
SELECT case_id AS key, batch FROM stored.latest_cases
WHERE unattended AND stage = $stage AND merged_into IS NULL AND batch > $cursor
ORDER BY batch;
