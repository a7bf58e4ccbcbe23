{{ config(
    order_by=['project', 'day', 'row_key'],
    partition_by='toYear(day)',
    meta={'supersedes': in_changed_periods("toDateTime(day, 'UTC')"), 'outlives_spans': 'day'},
) }}

with
{% call step('changes') %}
    {{ changed_periods('toStartOfDay', [(ref('request_hourly_versions'), 'hour')]) }}
{% endcall %}

hours as (
    select * from {{ ref('request_hourly_versions') }} final
    where {{ in_changed_periods('toStartOfDay(hour)') }}
)

select
    project,
    toDate(hour) as day,
    {{ request_dimensions() | join(', ') }},
    row_key,
    {{ sums('hours', request_counts() + ['latency_ms_sum']) }},
    {{ latency_sketch('MergeState', 'hours.latency_sketch') }} as latency_sketch
from hours
group by all
