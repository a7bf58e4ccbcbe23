{{ config(
    order_by=['project', 'day', 'row_key'],
    partition_by='toYear(day)',
    meta={'supersedes': in_changed_periods("toDateTime(day, 'UTC')"), 'outlives_spans': 'day'},
) }}

with
{% call step('changes') %}
    {{ changed_periods('toStartOfDay', [(ref('usage_hourly_versions'), 'hour')]) }}
{% endcall %}

hours as (
    select * from {{ ref('usage_hourly_versions') }} final
    where {{ in_changed_periods('toStartOfDay(hour)') }}
)

select
    project,
    toDate(hour) as day,
    {{ usage_dimensions() | join(', ') }},
    {{ sums('hours', usage_counts()) }},
    row_key
from hours
group by all
