{% set start, end = "{start:DateTime64(6, 'UTC')}", "{end:DateTime64(6, 'UTC')}" %}
{% set hours_start, hours_end = "{hours_start:DateTime('UTC')}", "{hours_end:DateTime('UTC')}" %}
{% set in_scope = 'project in {projects:Array(String)}' %}
{% set in_whole_days = 'toDate(hour) >= {days_start:Date} and toDate(hour) < {days_end:Date}' %}
{% set columns = (usage_dimensions() + usage_counts()) | join(', ') %}
{% set edges %}
    {{ in_scope }}
    and (
        (start_time >= {{ start }} and start_time < least({{ hours_start }}, {{ end }}))
        or (start_time >= greatest({{ hours_end }}, {{ start }}) and start_time < {{ end }})
    )
    and not {{ is_closed('start_time') }}
{% endset %}

with
metered as (
    select project, day, {{ columns }}
    from {{ ref('usage_daily_versions') }} final
    where {{ in_scope }} and day >= {days_start:Date} and day < {days_end:Date}
    union all
    select project, toDate(hour) as day, {{ columns }}
    from {{ ref('usage_hourly_versions') }} final
    where {{ in_scope }} and hour >= {{ start }} and hour < {{ end }} and not ({{ in_whole_days }})
        -- Where the spans are gone, an hour counts if its start is in the window.
        and (hour < {{ hours_end }} or {{ is_closed('hour') }})
    union all
    select project, toDate(start_time) as day, {{ columns }}
    from ({{ usage_rows(edges) }})
),

-- Pricing is the dear part, so first sum over the dimensions that nobody asked for.
summed as (
    select
        project,
        day,
        {% for column in usage_dimensions() | reject('in', price_key_columns()) %}
        if(has({dimensions:Array(String)}, '{{ column }}'), metered.{{ column }}, '') as {{ column }},
        {% endfor %}
        {{ price_key_columns() | join(', ') }},
        {{ sums('metered', usage_counts()) }}
    from metered
    group by all
),

priced as ({{ repriced_usage('summed') }})

select
    project,
    day,
    app,
    environment,
    team,
    customer,
    prompt_version,
    provider,
    model,
    {{ usage_of_row('priced') }}
from priced
