{# Orders the recordings of one call, nearest to the provider first. #}
{% macro nearest_to_provider_first(wraps_another='false') -%}
    not from_provider_sdk, {{ wraps_another }}, toUnixTimestamp64Nano(end_time) - toUnixTimestamp64Nano(start_time),
    trace_id, span_id
{%- endmacro %}


{#
    Adds `overlap_run` to `relation`: among rows with the same `key`, those that overlap in time share it.
    `start` and `end` are in nanoseconds. Calls that only touch are apart; calls that start together overlap.
#}
{% macro overlap_runs(relation, key, start, end) %}
select *, max(run_start) over (partition by {{ key }} order by {{ start }}) as overlap_run
from (
    select
        *,
        if(
            {{ start }} >= max(greatest({{ end }}, {{ start }} + 1)) over (
                partition by {{ key }} order by {{ start }} rows between unbounded preceding and 1 preceding
            ),
            {{ start }},
            0
        ) as run_start
    from {{ relation }}
)
{% endmacro %}


{# Select items `call_*`: what the first recording in `window` says, with its gaps filled by the others. #}
{% macro merged_recordings(window) %}
    anyForEach(tokens) over {{ window }} as call_tokens,
    anyIf(({{ model_columns() | join(', ') }}), notEmpty(model)) over {{ window }} as call_model,
    anyIf(own_prompt, notEmpty(own_prompt.2)) over {{ window }} as call_prompt,
    anyIf(service_tier, notEmpty(service_tier)) over {{ window }} as call_service_tier
{% endmacro %}


{#
    The counting rule within a trace. One row for each span of `deliveries`, which must hold whole traces.

    Of the spans that record one model call, exactly one has `is_counted` and carries the call's model and tokens;
    on all other spans the token columns are null.
#}
{% macro counted_spans(deliveries) %}
{%- set rank = nearest_to_provider_first('wrapped > 0') -%}
{%- set whole = 'rows between unbounded preceding and unbounded following' -%}
{%- set response = 'project, trace_id, response_key' -%}
{% set linked %}({{ linked_spans(deliveries) }}){% endset %}

{% set chains %}(
    select
        *,
        is_candidate and max(wrapped) over chain_spans <= 1 as records_call,
        anyIf(response_id, notEmpty(response_id)) over chain_spans as chain_response_id,
        if(
            records_call and notEmpty(chain_response_id),
            (any(app) over chain_spans, chain_response_id, 0),
            ('', '', chain)
        ) as response_key,
        toUnixTimestamp64Nano(any(start_time) over chain_spans) as chain_start,
        toUnixTimestamp64Nano(any(end_time) over chain_spans) as chain_end
    from {{ linked }}
    window chain_spans as (partition by project, trace_id, chain order by {{ rank }} {{ whole }})
){% endset %}

{% set runs %}({{ overlap_runs(chains, response, 'chain_start', 'chain_end') }}){% endset %}

{% set merged %}(
    select
        *,
        any(span_id) over recordings as first_span_id,
        {{ merged_recordings('recordings') }},
        anyIf(kind, kind in ('llm', 'embedding')) over recordings as call_kind,
        max((rollup, rollup_tokens)) over recordings as call_rollup
    from {{ runs }}
    window recordings as (partition by {{ response }}, overlap_run order by {{ rank }} {{ whole }})
){% endset %}

{# What a rollup reports beyond its calls goes to the last of them that succeeded without reporting usage. #}
{% set reconciled %}(
    select
        *,
        span_id = first_span_id as is_first,
        is_first and call_tokens[1] is null and call_tokens[2] is null and not failed as lacks_usage,
        arrayMap(
            (total, reported) -> if(total >= ifNull(reported, 0), toUInt32(total - ifNull(reported, 0)), null),
            arrayResize(call_rollup.2, length(tokens)),
            arrayResize(sumForEachIf(call_tokens, is_first) over siblings, length(tokens))
        ) as remainder,
        span_id = argMaxIf(span_id, (not records_call, start_time, span_id), lacks_usage) over siblings
            and ifNull(remainder[1] > 0 or remainder[2] > 0, false) as takes_remainder
    from {{ merged }}
    window siblings as (partition by project, trace_id, call_rollup.1)
){% endset %}

{% set decided %}(
    select
        *,
        toBool(records_call and is_first) as is_counted,
        multiIf(not is_counted, [], takes_remainder, remainder, call_tokens) as counted_tokens,
        multiIf(
            notEmpty(call_prompt.2), call_prompt, empty(inherited_prompt.2), own_prompt, inherited_prompt
        ) as prompt
    from {{ reconciled }}
){% endset %}

{%- set replaced = model_columns() + token_columns()
    + ['response_id', 'service_tier', 'prompt_name', 'prompt_version'] %}

select
    project,
    trace_id,
    {{ span_columns() | reject('in', replaced) | join(', ') }},
    {%- for column in model_columns() %}
    if(is_counted and notEmpty(call_model.2), call_model.{{ loop.index }}, decided.{{ column }}) as {{ column }},
    {%- endfor %}
    if(is_counted, chain_response_id, decided.response_id) as response_id,
    if(is_counted, call_service_tier, decided.service_tier) as service_tier,
    prompt.1 as prompt_name,
    prompt.2 as prompt_version,
    {%- for column in token_columns() %}
    counted_tokens[{{ loop.index }}] as {{ column }},
    {%- endfor %}
    is_counted,
    toBool(is_counted and call_kind = 'embedding') as is_embedding,
    toBool(trace_span_count = 1) as is_whole_trace
from {{ decided }} as decided
{% endmacro %}
