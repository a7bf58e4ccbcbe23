with
deliveries as (
    select * from {{ source('bronze', 'spans') }}
    where {{ is_this_trace() }} and {{ is_in_its_minutes() }}
),

counted as ({{ counted_spans('deliveries') }})

{{ trace_with_spans('counted') }}
