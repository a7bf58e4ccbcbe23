{% set projects = '{projects:Array(String)}' %}
{% set this_trace = 'project in ' ~ projects ~ ' and trace_id = toFixedString(unhex({trace_id:String}), 16)' %}

with
deliveries as (
    select * from {{ source('bronze', 'spans') }}
    where {{ this_trace }}
),

counted as ({{ counted_spans('deliveries') }}),

spans as ({{ priced_calls('counted', projects) }})

select
    spans.project,
    spans.trace_id,
    {{ trace_facts() }},
    {{ is_complete() }} as is_complete,
    (select mapFromArrays(groupArray(toString(project)), groupArray(feedback)) from ({{ latest_thumbs(this_trace) }}))[spans.project] as feedback,
    {{ usage_measures('spans', 'spans.is_counted', 'spans.is_counted and spans.failed') }},
    {% set shown = span_columns() + ['is_counted', 'cost_usd', 'unpriced_reason', 'priced_as'] %}
    {{ shown }} as span_fields,
    groupArray(({% for column in shown %}spans.{{ column }}{{ ', ' if not loop.last }}{% endfor %})) as span_rows
from spans
group by spans.project, spans.trace_id
