{{ config(
    tags=['scores'],
    order_by=['project', 'day', 'row_key'],
    partition_by='toYear(day)',
    meta={'supersedes': in_changed_periods("toDateTime(day, 'UTC')"), 'outlives_spans': 'day'},
) }}

with
{% call step('changes') %}
    {{ changed_periods('toStartOfDay', [(ref('score_hourly_versions'), 'hour')]) }}
{% endcall %}

hours as (
    select * from {{ ref('score_hourly_versions') }} final
    where {{ in_changed_periods('toStartOfDay(hour)') }}
)

select
    project,
    toDate(hour) as day,
    {{ score_dimensions() | join(', ') }},
    row_key,
    {{ sums('hours', score_sums()) }}
from hours
group by all
