select
    project,
    toUInt32(toStartOfMinute(min(start_time))) as first,
    toUInt32(toStartOfMinute(max(start_time))) as last,
    max(ingested_at) <= (
        select min(folded_until) - toIntervalSecond({{ commit_seconds() }})
        from {{ source('bronze', 'model_progress') }} final
        where model in ('trace_arrivals', 'span_versions')
    ) as is_modelled
from {{ source('bronze', 'spans') }}
where {{ is_this_trace() }}
group by project
