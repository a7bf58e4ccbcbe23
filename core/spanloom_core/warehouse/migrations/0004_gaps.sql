-- What was refused or dropped, so that a gap in the figures can be told from a quiet period.
CREATE TABLE IF NOT EXISTS bronze.gaps
(
    project LowCardinality(String),
    minute DateTime('UTC'),
    reason LowCardinality(String),
    count UInt64
)
ENGINE = SummingMergeTree(count)
PARTITION BY toYYYYMM(minute)
ORDER BY (project, minute, reason)
TTL minute + INTERVAL 13 MONTH
