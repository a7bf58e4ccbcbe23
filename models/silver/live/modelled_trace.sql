with
counted as (
    select * from {{ ref('span_versions') }} final
    prewhere {{ is_this_trace() }} and {{ is_in_its_minutes() }}
)

{{ trace_with_spans('counted') }}
