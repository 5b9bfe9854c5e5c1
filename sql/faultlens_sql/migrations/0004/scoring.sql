-- One row per file that an ancestor of the batch's commit changed. One batch per repository.
CREATE TABLE stored.churn_scores (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    path VARCHAR NOT NULL,
    score DOUBLE NOT NULL,
    commits BIGINT NOT NULL
);

-- One row per line that a failing test of a case ran. One batch per case.
CREATE TABLE stored.spectra (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    line BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    weight DOUBLE NOT NULL,  -- `failed`, with flaky tests counting for less
    passed BIGINT NOT NULL
);

-- One row per failing test that a case's spectrum counts.
CREATE TABLE stored.spectrum_tests (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    case_id VARCHAR NOT NULL,
    test_name VARCHAR NOT NULL,
    weight DOUBLE NOT NULL,
    passing BIGINT NOT NULL  -- the passing tests of the run
);
