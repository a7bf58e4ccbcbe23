-- Metadata only: one row for each delivery of a span, until merges drop the repeats. Readers must de-duplicate.
-- Nothing in the sort or partition key can change on a retry. Sorting by the minute keeps the newest spans together,
-- however busy their hour is.
-- Merging few parts at a time would rewrite each row so often that it cost more than the inserts.
CREATE TABLE IF NOT EXISTS bronze.spans
(
    project LowCardinality(String),
    trace_id FixedString(16),
    span_id FixedString(8),
    parent_id FixedString(8) COMMENT 'All zero on a root',
    start_time DateTime64(9, 'UTC') CODEC(Delta, ZSTD),
    end_time DateTime64(9, 'UTC') CODEC(Delta, ZSTD),
    ingested_at DateTime64(3, 'UTC') DEFAULT now64(3) CODEC(Delta, ZSTD),
    name String CODEC(ZSTD),
    app LowCardinality(String),
    app_version LowCardinality(String),
    environment LowCardinality(String),
    scope LowCardinality(String),
    kind LowCardinality(String),
    failed Bool,
    error_type LowCardinality(String),
    provider LowCardinality(String),
    model LowCardinality(String),
    request_model LowCardinality(String),
    response_id String CODEC(ZSTD),
    from_provider_sdk Bool,
    service_tier LowCardinality(String),
    finish_reason LowCardinality(String),
    output_type LowCardinality(String),
    input_tokens Nullable(UInt32) CODEC(ZSTD),
    output_tokens Nullable(UInt32) CODEC(ZSTD),
    cache_read_tokens Nullable(UInt32) CODEC(ZSTD),
    cache_write_tokens Nullable(UInt32) CODEC(ZSTD),
    cache_write_1h_tokens Nullable(UInt32) CODEC(ZSTD),
    reasoning_tokens Nullable(UInt32) CODEC(ZSTD),
    input_audio_tokens Nullable(UInt32) CODEC(ZSTD),
    output_audio_tokens Nullable(UInt32) CODEC(ZSTD),
    usage_normalised Bool,
    prompt_name LowCardinality(String),
    prompt_version LowCardinality(String),
    tool_name LowCardinality(String),
    conversation_id String CODEC(ZSTD),
    user_hash String CODEC(ZSTD),
    team LowCardinality(String),
    customer String CODEC(ZSTD),
    tags Array(String) CODEC(ZSTD),
    has_text Bool COMMENT 'Whether text was stored on arrival',
    INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_user user_hash TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_arrival ingested_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(ingested_at)
PARTITION BY toMonday(start_time)
ORDER BY (project, toStartOfMinute(start_time), trace_id, span_id)
SETTINGS min_parts_to_merge_at_once = 32, fsync_after_insert = 1, fsync_part_directory = 1;

-- How far each incremental dbt model has folded in its input. The row `project` holds the dbt project's fingerprint.
CREATE TABLE IF NOT EXISTS bronze.model_progress
(
    model String,
    revision String,
    folded_until DateTime64(6, 'UTC'),
    recorded_at DateTime64(6, 'UTC')
)
ENGINE = ReplacingMergeTree(recorded_at)
ORDER BY model
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- Days whose totals can no longer be worked out from spans, so that no model run may replace them.
CREATE TABLE IF NOT EXISTS bronze.closed_days
(
    project String,
    day Date
)
ENGINE = ReplacingMergeTree
ORDER BY (project, day)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
