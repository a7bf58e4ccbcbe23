with
stored as (
    select * from {{ ref('span_versions') }} final
),

priced as ({{ priced_calls('stored') }})

select
    project,
    trace_id,
    {{ span_columns() | join(', ') }},
    {{ milliseconds_between('start_time', 'end_time') }} as latency_ms,
    is_counted,
    if(is_counted, priced.cost_usd, null) as cost_usd,
    if(is_counted, priced.unpriced_reason, '') as unpriced_reason
from priced
