-- One row per exception of an error, per batch that delivered it.
CREATE TABLE stored.errors (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    error_id VARCHAR NOT NULL,
    exception INTEGER NOT NULL,
    parent INTEGER,
    relation VARCHAR NOT NULL,
    type VARCHAR,
    message VARCHAR,
    incomplete BOOLEAN NOT NULL,
    language VARCHAR,
    signature VARCHAR NOT NULL,
    signature_version INTEGER NOT NULL,
    source VARCHAR NOT NULL,
    test_name VARCHAR,
    trace_id VARCHAR,
    span_id VARCHAR,
    request_id VARCHAR,
    service VARCHAR,
    version VARCHAR,
    commit_sha VARCHAR,
    env VARCHAR,
    feature_flags VARCHAR,
    request VARCHAR,
    payload_fingerprint VARCHAR,
    time_ns BIGINT
);

-- One row per frame of an exception.
CREATE TABLE stored.frames (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    error_id VARCHAR NOT NULL,
    exception INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    path VARCHAR NOT NULL,
    reported_path VARCHAR NOT NULL,
    line BIGINT,
    function VARCHAR,
    symbol VARCHAR,
    code VARCHAR,
    in_repo BOOLEAN
);
