-- One row per pruned file of a run that had been triaged. Delivered again, it opens no case.
CREATE TABLE stored.pruned_evidence (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    slot VARCHAR NOT NULL
);
