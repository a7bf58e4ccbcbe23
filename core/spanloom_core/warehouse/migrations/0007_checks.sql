-- One row for each checked trace rather than for each check, as every trace is checked. A later row replaces it.
-- A trace whose start moves to another minute leaves a row with no checks behind.
CREATE TABLE IF NOT EXISTS bronze.check_results
(
    project LowCardinality(String),
    trace_id FixedString(16),
    start_time DateTime64(9, 'UTC') COMMENT 'Of the trace' CODEC(Delta, ZSTD),
    checked_at DateTime64(3, 'UTC') DEFAULT now64(3) CODEC(Delta, ZSTD),
    app LowCardinality(String),
    environment LowCardinality(String),
    prompt_version LowCardinality(String),
    model LowCardinality(String),
    checks Array(LowCardinality(String)) COMMENT 'Those that apply to the trace',
    versions Array(LowCardinality(String)),
    categories Array(LowCardinality(String)),
    scores Array(Nullable(Float32)) COMMENT '1 is a pass, 0 a failure, and null a fault in the check' CODEC(ZSTD),
    errors Array(LowCardinality(String)) COMMENT 'The type of what the check raised, or empty',
    INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_arrival checked_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(checked_at)
PARTITION BY toMonday(start_time)
ORDER BY (project, toStartOfMinute(start_time), trace_id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The last row of silver.trace_versions that was checked, in the order of these columns.
CREATE TABLE IF NOT EXISTS bronze.check_progress
(
    folded_us Int64,
    project_name String,
    minute UInt32,
    trace_hex String,
    single UInt8 DEFAULT 0 COMMENT 'Merges keep only the furthest row'
)
ENGINE = ReplacingMergeTree(folded_us)
ORDER BY single
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
