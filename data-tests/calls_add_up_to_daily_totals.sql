-- Gold holds exactly the calls and tokens of silver, for every day whose spans are still there.
with
both_layers as (
    select project, toDate(start_time) as day, 1 as calls, toInt64(ifNull(input_tokens, 0)) as tokens
    from {{ ref('calls') }}
    union all
    select project, day, -toInt64(metered.calls) as calls, -toInt64(input_tokens) as tokens
    from {{ ref('metered_usage') }} as metered
)

select project, day
from both_layers
where not {{ is_closed('day') }}
group by project, day
having sum(calls) != 0 or sum(tokens) != 0
