-- One row per open alert in a static analysis tool's report.
CREATE TABLE stored.static_alerts (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    tool VARCHAR NOT NULL,
    rule VARCHAR,
    level VARCHAR NOT NULL,
    message VARCHAR NOT NULL,
    path VARCHAR,
    line BIGINT,
    end_line BIGINT,
    help_url VARCHAR,
    in_repo BOOLEAN
);
