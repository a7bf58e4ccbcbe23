{#
    Every column of a relation of model calls, with each call's cost and price key.

    Calls with the same names, service tier and price key pay the same rates, so their tokens can be summed and priced
    again by repriced_usage. `project`, an SQL expression, narrows the lookup when all calls are of one project.
#}
{% macro priced_calls(calls, project=none) %}
    {%- set keyed -%}
        select
            *,
            {{ schedule_key(project) }} as schedule_key,
            {{ usage_shape() }} as price_usage,
            toDateTime(start_time, 'UTC') as rate_time,
            toUInt32(coalesce(input_tokens, 0)) as rate_prompt_tokens
        from {{ calls }}
    {%- endset -%}
    select
        * except (schedule_key, rate_time, rate_prompt_tokens, rate, rate_valid_from, has_rate),
        greatest(toStartOfDay(rate_time) + 60 * rate.from_minute, rate_valid_from) as price_time,
        greatest(roundDown(rate_prompt_tokens, {{ prompt_size_bands() }}), rate.min_prompt_tokens) as price_prompt_tokens,
        {{ cost_columns(calls='1') }}
    from ({{ with_rates(keyed, current_schedules(project), 'rate_time', 'rate_prompt_tokens') }})
{% endmacro %}


{# Every column of a relation of tokens summed by names, service tier and price key, with their cost at today's prices. #}
{% macro repriced_usage(usage) %}
    {%- set keyed -%}
        select *, {{ schedule_key() }} as schedule_key from {{ usage }}
    {%- endset -%}
    {{ usage_priced_by(keyed, current_schedules()) }}
{% endmacro %}


{% macro usage_priced_by(keyed_usage, schedules) %}
    select
        * except (schedule_key, rate, rate_valid_from, has_rate),
        {{ cost_columns(calls='calls') }}
    from ({{ with_rates(keyed_usage, schedules, 'price_time', 'price_prompt_tokens') }})
{% endmacro %}


{# The facts about one call's usage that decide whether it can be priced, and that a sum would lose. #}
{% macro usage_shape() -%}
    toLowCardinality(multiIf(
        failed and coalesce(input_tokens, 0) = 0 and coalesce(output_tokens, 0) = 0, 'failed',
        input_tokens is null and output_tokens is null, 'none',
        {{ token_count('cache_read') }} + {{ token_count('cache_write') }} > {{ token_count('input') }}
        or {{ token_count('input_audio') }} > {{ token_count('input') }}
        or {{ token_count('cache_write_1h') }} > {{ token_count('cache_write') }}
        or {{ token_count('reasoning') }} + {{ token_count('output_audio') }} > {{ token_count('output') }}, 'inconsistent',
        {{ token_count('input_audio') }} > 0 and {{ token_count('cache_read') }} + {{ token_count('cache_write') }} > 0,
        'audio_and_cache',
        'reported'
    ))
{%- endmacro %}


{# Where providers start their long-context rates. Totals are kept by band, so such a rate can be added afterwards. #}
{% macro prompt_size_bands() -%}
    [0, 32001, 100001, 128001, 200000, 200001, 256001, 272001, 512001, 524289]
{%- endmacro %}
