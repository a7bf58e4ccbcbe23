-- Every span is in exactly one trace, and a trace's calls are its counted spans.
with
both_grains as (
    select project, trace_id, -1 as spans, -toInt64(is_counted) as calls
    from {{ ref('spans') }}
    where not {{ is_closed('start_time') }}
    union all
    select project, trace_id, toInt64(span_count) as spans, toInt64(llm_calls) as calls
    from {{ ref('traces') }}
    where not {{ is_closed('start_time') }}
)

select project, trace_id
from both_grains
group by project, trace_id
-- A trace that began on a closed day has spans here and no row of its own.
having max(spans) > 0 and (sum(spans) != 0 or sum(calls) != 0)
