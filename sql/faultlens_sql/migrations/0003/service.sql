-- A case that was under way when more of its failures came. Once it closes, they join it.
ALTER TABLE stored.triaged ADD COLUMN waits_for VARCHAR;

-- One row per shard that was uploaded as one of a stated number.
CREATE TABLE stored.shards (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    number BIGINT NOT NULL,
    total BIGINT NOT NULL
);

-- One row per time that production called for a case. The repository and the time are the batch's.
CREATE TABLE stored.alerts (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    kind VARCHAR NOT NULL,  -- new_signature or error_rate
    service VARCHAR,
    signature VARCHAR NOT NULL,
    case_id VARCHAR NOT NULL,
    detail VARCHAR NOT NULL
);
