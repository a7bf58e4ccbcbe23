-- For each name seen on a call, the rates at every moment. A name's whole schedule is one row, so that no reader sees
-- half a change. Earlier versions stay: they show what a change did to the totals.
CREATE TABLE IF NOT EXISTS bronze.price_schedules
(
    project LowCardinality(String),
    provider LowCardinality(String),
    model String,
    request_model String,
    revision UInt32,
    published_at DateTime64(6, 'UTC') DEFAULT now64(6),
    affected_from DateTime('UTC') COMMENT 'Calls that start in [affected_from, affected_to) were priced otherwise before',
    affected_to DateTime('UTC'),
    periods Array(Tuple(
        service_tier String,
        valid_from DateTime('UTC'),
        cells Array(Tuple(
            from_minute UInt16,
            min_prompt_tokens UInt32,
            unpriced_reason String,
            priced_as String,
            source String,
            omits String,
            surcharges Array(Decimal(24, 12))
        ))
    ))
)
ENGINE = MergeTree
ORDER BY (project, model, provider, request_model, published_at)
-- Compact parts keep all columns in one file, which makes the read of a few rows much quicker.
SETTINGS index_granularity = 256, min_bytes_for_wide_part = 1000000000, fsync_after_insert = 1, fsync_part_directory = 1
