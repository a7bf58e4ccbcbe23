{{ config(
    order_by=['project', 'toStartOfMinute(start_time)', 'trace_id'],
    partition_by='toMonday(start_time)',
    meta={'supersedes': in_changed_periods('toStartOfMinute(start_time)')},
) }}

{% set columns = [
    'project', 'trace_id', 'start_time', 'app', 'environment', 'prompt_name', 'prompt_version', 'model', 'failed',
    'conversation_id', 'name', 'customer', 'tags', 'feedback',
] %}

with
{% call step('changes') %}
    select project, toStartOfMinute(start_time) as changed_period, count() as weight
    from {{ ref('trace_versions') }}
    where folded_at > {{ folded_until() }}
    group by project, changed_period
{% endcall %}

{% call step('rated') %}
    select {{ columns | join(', ') }}
    from {{ ref('trace_versions') }} final
    where {{ in_changed_periods('toStartOfMinute(start_time)') }} and notEmpty(feedback)
{% endcall %}

called as (
    select project, trace_id, arraySort(groupUniqArray(toString(tool))) as tools
    from {{ ref('tool_calls') }}
    where (project, toStartOfMinute(start_time), trace_id) in (
        select project, minute, trace_id
        from {{ ref('trace_arrivals') }}
        where trace_id in (select trace_id from rated)
    )
    group by project, trace_id
)

select {{ stored('rated', columns) }}, called.tools as tools
from rated
left join called on rated.project = called.project and rated.trace_id = called.trace_id
