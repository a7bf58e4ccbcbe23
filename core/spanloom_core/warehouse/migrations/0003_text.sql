-- Everything that says what a span's text was. It is kept apart from bronze.spans, by project and day of arrival, so
-- that expiry drops whole partitions, and neither erasure nor a viewer's query ever touches both.
-- The word index sets apart each character of scripts that have no spaces, and punctuation beyond ASCII.
-- Small granules, because a page of traces reads one for each preview.
-- The files that a deletion replaces still hold the text: the last four settings remove them in seconds, not minutes.
CREATE TABLE IF NOT EXISTS bronze.span_text
(
    project LowCardinality(String),
    day Date COMMENT 'Of arrival',
    trace_id FixedString(16),
    span_id FixedString(8),
    record_id UInt64 COMMENT '0 for the text of the span itself, else a hash of the log record',
    time DateTime64(9, 'UTC') COMMENT 'Start of the span, or time of the log record' CODEC(Delta, ZSTD),
    ingested_at DateTime64(3, 'UTC') DEFAULT now64(3) CODEC(Delta, ZSTD),
    position UInt32 COMMENT 'Orders log records of the same time',
    user_hash String COMMENT 'A log record may name a user whom no span names' CODEC(ZSTD),
    parts Array(FixedString(16)) COMMENT 'Hashes: the outline, then the strings cut from it. All zero if withheld',
    input_preview String CODEC(ZSTD),
    output_preview String CODEC(ZSTD),
    INDEX by_trace trace_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_user user_hash TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_arrival ingested_at TYPE minmax GRANULARITY 1,
    INDEX by_word replaceRegexpAll(
        lower(concat(input_preview, ' ', output_preview)),
        '[\\x{a0}-\\x{bf}\\x{60c}\\x{61f}\\x{964}\\x{e00}-\\x{eff}\\x{2000}-\\x{10ffff}]', ' \\0 '
    ) TYPE text(tokenizer = 'splitByNonAlpha')
)
ENGINE = ReplacingMergeTree
PARTITION BY (project, day)
ORDER BY (toStartOfHour(time), trace_id, span_id, record_id)
SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1,
    min_parts_to_merge_at_once = 32,
    old_parts_lifetime = 1, cleanup_delay_period = 2, max_cleanup_delay_period = 5, cleanup_delay_period_random_add = 0;

-- Where each part lies. Two writers may store the same part, and erasure must find both, so the pack is in the key.
CREATE TABLE IF NOT EXISTS bronze.text_index
(
    project LowCardinality(String),
    day Date,
    hash FixedString(16) CODEC(NONE),
    pack LowCardinality(String),
    frame_start UInt32 CODEC(ZSTD),
    frame_size UInt32 CODEC(ZSTD),
    start UInt32 COMMENT 'Within the decompressed frame' CODEC(T64, ZSTD),
    size UInt32 CODEC(T64, ZSTD)
)
ENGINE = ReplacingMergeTree
PARTITION BY (project, day)
ORDER BY (hash, pack)
SETTINGS index_granularity = 1024, fsync_after_insert = 1, fsync_part_directory = 1,
    min_parts_to_merge_at_once = 32,
    old_parts_lifetime = 1, cleanup_delay_period = 2, max_cleanup_delay_period = 5, cleanup_delay_period_random_add = 0
