-- One row per commit of a repository.
CREATE TABLE stored.commits (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    sha VARCHAR NOT NULL,
    parents VARCHAR NOT NULL,
    author VARCHAR NOT NULL,
    authored_ns BIGINT,
    committed_ns BIGINT,
    subject VARCHAR NOT NULL,
    body VARCHAR NOT NULL,
    is_boundary BOOLEAN NOT NULL,
    position BIGINT NOT NULL
);

-- One row per file that a commit changed. Merges have none: their parents hold the changes.
CREATE TABLE stored.file_changes (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    sha VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    old_path VARCHAR,
    status VARCHAR NOT NULL,
    content VARCHAR NOT NULL,
    added BIGINT NOT NULL,
    removed BIGINT NOT NULL
);

-- One row per run of changed lines. Positions only: source is never stored.
CREATE TABLE stored.hunks (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    sha VARCHAR NOT NULL,
    path VARCHAR NOT NULL,
    old_start BIGINT NOT NULL,
    old_count BIGINT NOT NULL,
    new_start BIGINT NOT NULL,
    new_count BIGINT NOT NULL
);

-- One row per run of lines that one commit wrote last, at the batch's commit.
CREATE TABLE stored.blame (
    batch BIGINT NOT NULL,
    run_id VARCHAR,
    path VARCHAR NOT NULL,
    first_line BIGINT NOT NULL,
    last_line BIGINT NOT NULL,
    sha VARCHAR,
    committed_ns BIGINT,
    hidden_by VARCHAR
);
