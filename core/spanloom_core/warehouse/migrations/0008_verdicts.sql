-- What each version of a judge made of each sampled trace. A later row replaces it. Rationales are text, and lie apart.
CREATE TABLE IF NOT EXISTS bronze.verdicts
(
    project LowCardinality(String),
    trace_id FixedString(16),
    start_time DateTime64(9, 'UTC') COMMENT 'Of the trace' CODEC(Delta, ZSTD),
    judged_at DateTime64(3, 'UTC') DEFAULT now64(3) CODEC(Delta, ZSTD),
    judge LowCardinality(String),
    version LowCardinality(String),
    score Nullable(Float64) COMMENT 'From 0 to 1, higher being better; null on an error',
    label LowCardinality(String),
    error LowCardinality(String),
    inclusion_probability Nullable(Float64) COMMENT 'Null outside the sample, as for calibration: no estimate counts it',
    rationale_ref String,
    INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_arrival judged_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(judged_at)
PARTITION BY toYYYYMM(start_time)
ORDER BY (project, toStartOfMinute(start_time), trace_id, judge, version)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
