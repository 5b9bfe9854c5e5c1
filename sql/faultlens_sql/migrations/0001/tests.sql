-- One row per `testcase` element.
CREATE TABLE stored.test_records (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    test_name VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    classname VARCHAR,
    name VARCHAR,
    scope VARCHAR NOT NULL,
    suite VARCHAR,
    path VARCHAR,
    line BIGINT,
    duration_s DOUBLE,
    message VARCHAR,
    details VARCHAR,
    output VARCHAR,
    properties VARCHAR,
    trace_id VARCHAR,
    request_id VARCHAR,
    time_ns BIGINT,
    position BIGINT NOT NULL,
    runner VARCHAR,
    host VARCHAR,
    attempts BIGINT NOT NULL,
    retried BOOLEAN NOT NULL
);

-- One row per runner's test id in a file, with the `classname::name` that JUnit gives it.
CREATE TABLE stored.test_aliases (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    alias VARCHAR NOT NULL,
    test_name VARCHAR NOT NULL
);

-- One row per report, test and file. `lines` is a bitmap: counting 50 million pairs takes about
-- 1 s this way, and 6 s as long rows.
CREATE TABLE stored.coverage (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    test_name VARCHAR,
    path VARCHAR NOT NULL,
    lines BLOB NOT NULL,
    in_repo BOOLEAN
);
