{#
    The cost formula: each count times its surcharge, in millionths of a dollar.

    A count includes its parts (input includes cache reads, for one), so a part's surcharge is only the difference
    between its own rate and the rate that it has already paid. That makes the cost of a sum the sum of the costs.
    It is written with arrays because ClickHouse plans them in a quarter of the time, which a live query notices.
#}
{% macro with_cost(rated, calls, more_columns=none) %}
    select
        * except (schedule_key, rate, rate_valid_from, charges),
        {% if more_columns %}{{ more_columns }},{% endif %}
        if(unpriced_reason = '', {{ in_dollars('arraySum(charges)') }}, null) as cost_usd,
        if(unpriced_reason = '', {{ in_dollars('-arraySum(arraySlice(charges, 3, 3))') }}, null) as cache_savings_usd,
        rate.priced_as as priced_as,
        rate.source as price_source,
        rate.omits as price_omits
    from (
        select
            *,
            arrayMap(
                (count, surcharge) -> ifNull(count, 0) * surcharge,
                [
                    input_tokens, output_tokens,
                    cache_read_tokens, cache_write_tokens, cache_write_1h_tokens,
                    input_audio_tokens, reasoning_tokens, output_audio_tokens,
                    {{ calls }}
                ],
                arrayResize(if(price_usage = 'failed', [], rate.surcharges), 9)
            ) as charges,
            multiIf(
                price_usage = 'failed', '',
                price_usage = 'none', 'no_usage',
                rate.unpriced_reason != '', rate.unpriced_reason,
                empty(rate.surcharges),
                if(service_tier in ('', 'batch', 'flex', 'priority'), 'unknown_model', 'service_tier'),
                price_usage = 'inconsistent', 'inconsistent_usage',
                price_usage = 'audio_and_cache' and rate.surcharges[6] != 0, 'cached_audio',
                ''
            ) as unpriced_reason
        from ({{ rated }})
    )
{% endmacro %}


{# Rates have 12 decimals, so 18 lose nothing. #}
{% macro in_dollars(millionths) -%}
    {{ millionths }} * toDecimal128('0.000001', 6)
{%- endmacro %}
