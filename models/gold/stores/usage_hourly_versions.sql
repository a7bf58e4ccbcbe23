{{ config(
    order_by=['project', 'hour', 'row_key'],
    partition_by='toYYYYMM(hour)',
    meta={'supersedes': in_changed_periods('hour'), 'outlives_spans': 'hour'},
) }}

{% set in_changed_hours = in_changed_periods('toStartOfHour(toStartOfMinute(start_time))') %}

with
{% call step('changes') %}
    {{ changed_periods('toStartOfHour', [(ref('span_versions'), 'start_time'), (ref('call_versions'), 'start_time')]) }}
{% endcall %}

metered as (
    {{ span_usage_rows(in_changed_hours) }}
    union all
    {{ call_usage_rows(in_changed_hours) }}
),

summed as (
    select
        project,
        toStartOfHour(start_time) as hour,
        {{ usage_dimensions() | join(', ') }},
        {{ sums('metered', usage_counts()) }}
    from metered
    group by all
)

select
    {{ stored('summed', ['project', 'hour'] + usage_dimensions() + usage_counts()) }},
    sipHash64({{ usage_dimensions() | join(', ') }}) as row_key
from summed
