-- One row per batch, column and rule that removed something.
CREATE TABLE stored.redactions (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    table_name VARCHAR NOT NULL,
    column_name VARCHAR NOT NULL,
    rule VARCHAR NOT NULL,
    count BIGINT NOT NULL
);
