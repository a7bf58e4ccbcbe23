{#
    The cost formula. It reads the token columns, `price_usage`, and what with_rates adds.

    Each count includes its parts (input includes cache reads, for one), so a part pays only the difference between its
    own rate and the rate that it has already paid. That makes the cost of a sum the sum of the costs.
#}
{% macro cost_columns(calls) -%}
    {%- set cache_discount -%}
        {{ token_count('cache_read') }} * (rate.input - rate.cache_read)
        + {{ token_count('cache_write') }} * (rate.input - rate.cache_write)
        + {{ token_count('cache_write_1h') }} * (rate.cache_write - rate.cache_write_1h)
    {%- endset -%}
    {%- set undiscounted -%}
        {{ token_count('input') }} * rate.input
        + {{ token_count('input_audio') }} * (rate.input_audio - rate.input)
        + {{ token_count('output') }} * rate.output
        + {{ token_count('reasoning') }} * (rate.reasoning - rate.output)
        + {{ token_count('output_audio') }} * (rate.output_audio - rate.output)
        + if(price_usage = 'failed', 0, {{ calls }}) * rate.request
    {%- endset -%}
    toLowCardinality(multiIf(
        price_usage = 'failed', '',
        price_usage = 'none', 'no_usage',
        not has_rate, if(service_tier in ('', 'batch', 'flex', 'priority'), 'unknown_model', 'service_tier'),
        rate.unpriced_reason != '', rate.unpriced_reason,
        price_usage = 'inconsistent', 'inconsistent_usage',
        price_usage = 'audio_and_cache' and rate.input_audio != rate.input, 'cached_audio',
        ''
    )) as unpriced_reason,
    {{ dollars_if_priced(undiscounted ~ ' - (' ~ cache_discount ~ ')') }} as cost_usd,
    {{ dollars_if_priced(cache_discount) }} as cache_savings_usd,
    rate.priced_as as priced_as,
    rate.source as price_source,
    rate.omits as price_omits
{%- endmacro %}


{% macro token_count(token_type) -%}
    coalesce({{ token_type }}_tokens, 0)
{%- endmacro %}


{# Rates are per million and have 12 decimals, so 18 decimals lose nothing. #}
{% macro dollars_if_priced(millionths) -%}
    if(unpriced_reason = '', toDecimal128({{ millionths }}, 18) / 1000000, null)
{%- endmacro %}
