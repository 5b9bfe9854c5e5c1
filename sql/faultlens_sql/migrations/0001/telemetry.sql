-- One row per span.
CREATE TABLE stored.spans (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    record_id VARCHAR NOT NULL,
    time_ns BIGINT,
    service VARCHAR,
    version VARCHAR,
    commit_sha VARCHAR,
    repository VARCHAR,
    env VARCHAR,
    attributes VARCHAR,
    resource VARCHAR,
    trace_id VARCHAR,
    span_id VARCHAR,
    request_id VARCHAR,
    test_name VARCHAR,
    path VARCHAR,
    line BIGINT,
    symbol VARCHAR,
    error_code VARCHAR,
    feature_flags VARCHAR,
    payload_fingerprint VARCHAR,
    name VARCHAR NOT NULL,
    is_error BOOLEAN NOT NULL,
    parent_span_id VARCHAR,
    kind VARCHAR,
    end_ns BIGINT,
    status_message VARCHAR,
    events VARCHAR
);

-- One row per log record.
CREATE TABLE stored.logs (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    record_id VARCHAR NOT NULL,
    time_ns BIGINT,
    service VARCHAR,
    version VARCHAR,
    commit_sha VARCHAR,
    repository VARCHAR,
    env VARCHAR,
    attributes VARCHAR,
    resource VARCHAR,
    trace_id VARCHAR,
    span_id VARCHAR,
    request_id VARCHAR,
    test_name VARCHAR,
    path VARCHAR,
    line BIGINT,
    symbol VARCHAR,
    error_code VARCHAR,
    feature_flags VARCHAR,
    payload_fingerprint VARCHAR,
    body VARCHAR,
    severity VARCHAR,
    logger VARCHAR
);

-- One row per data point.
CREATE TABLE stored.metric_points (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    record_id VARCHAR NOT NULL,
    time_ns BIGINT,
    service VARCHAR,
    version VARCHAR,
    commit_sha VARCHAR,
    repository VARCHAR,
    env VARCHAR,
    attributes VARCHAR,
    resource VARCHAR,
    name VARCHAR NOT NULL,
    type VARCHAR NOT NULL,
    unit VARCHAR,
    value DOUBLE,
    int_value BIGINT,
    count BIGINT,
    detail VARCHAR
);

-- One row per entry of the `[services]` setting.
CREATE TABLE stored.services (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    service VARCHAR NOT NULL,
    repo VARCHAR NOT NULL
);
