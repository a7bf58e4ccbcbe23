-- Feedback and scores, which may arrive before or after their trace. A resent one has the same key.
CREATE TABLE IF NOT EXISTS bronze.scores
(
    project LowCardinality(String),
    trace_id FixedString(16),
    span_id FixedString(8),
    scored_at DateTime64(9, 'UTC'),
    ingested_at DateTime64(3, 'UTC') DEFAULT now64(3),
    app LowCardinality(String),
    name LowCardinality(String),
    value Nullable(Float64),
    label LowCardinality(String),
    INDEX by_arrival ingested_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(ingested_at)
PARTITION BY toYYYYMM(scored_at)
ORDER BY (project, trace_id, span_id, name, scored_at)
SETTINGS min_parts_to_merge_at_once = 32, fsync_after_insert = 1, fsync_part_directory = 1
