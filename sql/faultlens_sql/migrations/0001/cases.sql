-- One row per case. `document` is the whole case as JSON.
CREATE TABLE stored.cases (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    evidence_run VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,
    stage VARCHAR NOT NULL,
    unattended BOOLEAN NOT NULL,
    merged_into VARCHAR,
    tests BIGINT NOT NULL,
    first_test VARCHAR,
    top_suspect VARCHAR,
    culprit VARCHAR,
    document VARCHAR NOT NULL
);

-- One row per run whose cases the service has opened.
CREATE TABLE stored.triaged (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    evidence_run VARCHAR NOT NULL,
    -- When the newest of the run's batches was written. Later evidence has it triaged again.
    evidence_ns BIGINT NOT NULL
);
