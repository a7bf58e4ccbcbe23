-- This also leaves at most one current row for each price.
select *
from (
    select
        source,
        project,
        provider,
        model,
        token_type,
        valid_from,
        lagInFrame(coalesce(valid_to, toDateTime('2106-01-01', 'UTC'))) over (
            partition by source, project, provider, lower(model), service_tier, above_tokens, from_minute, token_type
            order by valid_from
        ) as previous_valid_to
    from {{ ref('prices') }}
)
where valid_from < previous_valid_to
