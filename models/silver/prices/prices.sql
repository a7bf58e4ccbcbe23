with marks as (
    select
        arrayJoin(if(with_catalogue, ['catalogue', 'user'], ['user'])) as source,
        max(published_at) as finished_at
    from {{ source('prices', 'price_publications') }}
    group by source
),

published as (
    select *
    from {{ source('prices', 'prices') }}
    inner join marks using (source)
    where published_at >= finished_at
    order by published_at desc
    limit 1 by source, project, provider, model, service_tier, above_tokens, from_minute, valid_from
)

select
    source,
    project,
    provider,
    model,
    service_tier,
    above_tokens,
    from_minute,
    to_minute,
    token_type,
    usd_per_million,
    valid_from,
    nullIf(published.valid_to, toDateTime('2106-01-01', 'UTC')) as valid_to,
    valid_from <= now() and now() < published.valid_to as is_current,
    supported,
    omits,
    recorded_by,
    recorded_at
from published
array join mapKeys(rates) as token_type, mapValues(rates) as usd_per_million
