select
    project,
    trace_id,
    span_id,
    scored_at,
    app,
    name,
    value,
    label
from {{ source('bronze', 'scores') }} final
where project != '_canary'
