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
    sampled_at DateTime64(3, 'UTC') COMMENT 'Of the row in bronze.samples that the probability comes from',
    coverage Float64 COMMENT 'The factor by which the rate of that row was thinned',
    INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_arrival judged_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(judged_at)
PARTITION BY toYYYYMM(start_time)
ORDER BY (project, toStartOfMinute(start_time), trace_id, judge, version)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- The traces that the sampling rules chose, before any thinning. One that a later decision leaves out keeps a row.
CREATE TABLE IF NOT EXISTS bronze.samples
(
    project LowCardinality(String),
    trace_id FixedString(16),
    start_time DateTime64(9, 'UTC') COMMENT 'Of the trace' CODEC(Delta, ZSTD),
    sampled_at DateTime64(3, 'UTC') CODEC(Delta, ZSTD),
    rate Float64 COMMENT 'The largest that applies' CODEC(ZSTD),
    reason LowCardinality(String),
    priority Float64 COMMENT 'A hash from 0 to 1, over the rate. Below 1 is in the sample, and the lowest goes first',
    INDEX by_decision sampled_at TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(sampled_at)
PARTITION BY toDate(start_time)
ORDER BY (project, trace_id)
TTL toDateTime(start_time) + INTERVAL 40 DAY
SETTINGS ttl_only_drop_parts = 1, fsync_after_insert = 1, fsync_part_directory = 1;

-- Sampled traces that a version has nothing to say about: they have no text, or its rubric does not apply.
CREATE TABLE IF NOT EXISTS bronze.passed_over
(
    project LowCardinality(String),
    version LowCardinality(String),
    trace_id FixedString(16),
    day Date DEFAULT toDate(now('UTC'))
)
ENGINE = MergeTree
PARTITION BY day
ORDER BY (project, version, trace_id)
TTL day + INTERVAL 7 DAY
SETTINGS ttl_only_drop_parts = 1;

-- What judges wrote, which is text. It is also their cache, so that erasing the one erases the other.
-- The last four settings remove the files that a deletion replaces in seconds, as for bronze.span_text.
CREATE TABLE IF NOT EXISTS bronze.rationales
(
    project LowCardinality(String),
    day Date COMMENT 'On which the text of the trace arrived, so that both expire together',
    trace_id FixedString(16),
    start_time DateTime64(9, 'UTC') COMMENT 'Of the trace',
    written_at DateTime64(3, 'UTC') DEFAULT now64(3),
    version LowCardinality(String),
    input_hash String COMMENT 'Keyed, of what the judge was shown besides the answer',
    output_hash String,
    label LowCardinality(String) COMMENT 'Empty if the reply was unreadable, which is then the rationale',
    rationale String CODEC(ZSTD),
    INDEX by_output output_hash TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = ReplacingMergeTree(written_at)
PARTITION BY (project, day)
ORDER BY (trace_id, version)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1,
    old_parts_lifetime = 1, cleanup_delay_period = 2, max_cleanup_delay_period = 5, cleanup_delay_period_random_add = 0
