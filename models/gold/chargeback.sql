select
    project,
    day,
    team,
    app,
    customer,
    {{ sums('daily', usage_measure_columns()) }}
from {{ ref('usage_daily') }} as daily
where daily.llm_calls > 0
group by all
