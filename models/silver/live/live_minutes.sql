{% set since = "{since:DateTime64(6, 'UTC')}" %}
{% set in_reach = 'project in {projects:Array(String)} and start_time >= ' ~ since ~ ' - toIntervalHour(1)' %}
{# The margin takes in other recordings of the window's first calls. #}
{% set is_recent = in_reach ~ ' and end_time >= ' ~ since ~ ' - toIntervalMinute(1)' %}
{% set of_trace = ['app', 'start_time', 'failed', 'latency_ms', 'span_count'] %}

{# The first stages are nested, not named: in a view, ClickHouse copies each CTE into all that follow it. #}
{% set recent %}({{ recent_deliveries(is_recent, 'false') }}){% endset %}

{# Only traces that the last run has not seen in full are counted here. The rest are read as that run left them. #}
{% set deliveries %}
    (
        select * from {{ source('bronze', 'spans') }}
        where {{ in_reach }} and trace_id in (
            select trace_id from ({{ unseen_arrivals(recent, ref('trace_arrivals')) }})
            union all
            select trace_id from {{ ref('trace_arrivals') }}
            where folded_at > {{ folded_until('trace_versions') }} and minute >= {{ since }} - toIntervalMinute(61)
        )
    )
{% endset %}

{% set traces %}
    select *
    from (
        select project, trace_id, {{ of_trace | join(', ') }}, calls, true as is_fresh
        from (
            select spans.project, spans.trace_id, {{ trace_facts() }}, {{ packed_calls() }} as calls
            from ({{ counted_spans(deliveries) }}) as spans
            group by spans.project, spans.trace_id
        )
        union all
        select project, trace_id, {{ of_trace | join(', ') }}, calls, false as is_fresh
        from {{ ref('trace_versions') }} final
        prewhere (project, toStartOfMinute(start_time), trace_id) in (
            select project, toStartOfMinute(start_time), trace_id from {{ ref('trace_versions') }} where {{ is_recent }}
        )
    )
    order by is_fresh desc
    limit 1 by project, trace_id
{% endset %}

{% set recordings %}
    select
        project,
        trace_id,
        {% for column in of_trace %}
        traces.{{ column }} as trace_{{ column }},
        {% endfor %}
        position,
        trace_span_count = 1 as is_whole_trace,
        {{ unpacked_call('call', call_columns()) }}
    from ({{ traces }}) as traces
    left array join calls as call, arrayEnumerate(calls) as position
{% endset %}

{% set carried = ['trace_app', 'trace_start_time', 'trace_failed', 'trace_latency_ms', 'position'] %}
{% set merged = merged_calls('(' ~ recordings ~ ')', carried) %}

with
thumbs as ({{ latest_thumbs('project in {projects:Array(String)} and scored_at >= ' ~ since) }}),

-- A row may stand for a call, for its trace's request, or for both, each at its own time.
events as (
    select
        priced.*,
        thumbs.feedback,
        arrayJoin([true, false]) as is_call,
        if(is_call, start_time, trace_start_time) as event_time,
        if(is_call, app, trace_app) as event_app
    from ({{ priced_calls('(' ~ merged ~ ')', '{projects:Array(String)}') }}) as priced
    left join thumbs using (project, trace_id)
    where event_time >= {{ since }} and event_time < {until:DateTime64(6, 'UTC')} and if(
        is_call, position > 0 and is_first, position <= 1 and (notEmpty(feedback) or not has(echoes, trace_id))
    )
)

select
    project,
    event_app as app,
    toStartOfMinute(event_time) as minute,
    countIf(not is_call) as requests,
    countIf(not is_call and trace_failed) as failed_requests,
    countIf(not is_call and feedback = 'up') as thumbs_up,
    countIf(not is_call and feedback = 'down') as thumbs_down,
    {{ latency_sketch('StateIf', 'trace_latency_ms, not is_call') }} as latency_sketch,
    {{ usage_measures('events', 'events.is_call', 'events.is_call and events.failed') }}
from events
group by project, event_app, minute
