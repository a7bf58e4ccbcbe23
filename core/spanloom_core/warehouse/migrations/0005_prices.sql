-- A copy of the catalogue's and the users' prices. A publication writes all of a source's, so a row that is older
-- than the last finished one has been withdrawn.
CREATE TABLE IF NOT EXISTS bronze.prices
(
    source LowCardinality(String),
    project LowCardinality(String) COMMENT 'Empty: every project',
    provider LowCardinality(String),
    model String,
    service_tier LowCardinality(String),
    above_tokens UInt32,
    from_minute UInt16,
    to_minute UInt16,
    valid_from DateTime('UTC'),
    valid_to DateTime('UTC'),
    rates Map(String, Decimal(24, 12)) COMMENT 'Dollars per million',
    alias_of String,
    omits Array(String),
    supported Bool,
    recorded_by String,
    recorded_at DateTime64(6, 'UTC'),
    published_at DateTime64(6, 'UTC')
)
ENGINE = ReplacingMergeTree(published_at)
ORDER BY (source, project, provider, model, service_tier, above_tokens, from_minute, valid_from)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

-- One row for each publication that finished.
CREATE TABLE IF NOT EXISTS bronze.price_publications
(
    revision UInt32,
    with_catalogue Bool COMMENT 'The catalogue is written only after an upgrade',
    published_at DateTime64(6, 'UTC')
)
ENGINE = MergeTree
ORDER BY published_at
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
