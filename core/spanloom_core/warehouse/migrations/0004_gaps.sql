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
TTL minute + INTERVAL 13 MONTH;

-- What SDKs say that they dropped. Counts are not summed here, so that a report that is sent again replaces itself.
CREATE TABLE IF NOT EXISTS bronze.reported_drops
(
    project LowCardinality(String),
    minute DateTime('UTC'),
    reason LowCardinality(String),
    app LowCardinality(String),
    report_id String,
    count UInt64
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(minute)
ORDER BY (project, minute, reason, app, report_id)
TTL minute + INTERVAL 13 MONTH
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
