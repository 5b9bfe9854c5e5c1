-- Tables live in `stored` and are internal. Users query the views in `main`.
CREATE SCHEMA stored;

-- One row: the format version, and a hash of the views that were last applied.
CREATE TABLE stored.format (version INTEGER NOT NULL, views VARCHAR NOT NULL);
INSERT INTO stored.format VALUES (0, '');

-- The ledger. One row per loaded batch; every other table points here through `batch`.
CREATE TABLE stored.batches (
    batch BIGINT NOT NULL,  -- rises with every load
    batch_id VARCHAR NOT NULL,
    slot VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    version INTEGER NOT NULL,
    source VARCHAR,
    run_id VARCHAR,
    repo VARCHAR,
    commit_sha VARCHAR,
    origin VARCHAR,
    warnings VARCHAR[] NOT NULL,
    problems VARCHAR[] NOT NULL,
    written_ns BIGINT NOT NULL,
    tables VARCHAR[] NOT NULL,
    row_count BIGINT NOT NULL
);

-- One row per file that describes a run.
CREATE TABLE stored.run_metadata (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    commit_sha VARCHAR,
    head_sha VARCHAR,
    head_repo VARCHAR,
    pull_request BIGINT,
    branch VARCHAR,
    job VARCHAR,
    runtime VARCHAR,
    image_digest VARCHAR,
    env VARCHAR,
    feature_flags VARCHAR,
    variables VARCHAR,
    time_ns BIGINT
);

-- One row per head that a pull request was seen to have.
CREATE TABLE stored.pull_requests (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    base_repo VARCHAR,
    number BIGINT NOT NULL,
    head_repo VARCHAR,
    head_sha VARCHAR NOT NULL
);
