{% set own = ['project', 'trace_id'] + trace_columns() + ['feedback'] %}
{% set shared_names = ['start_time', 'model', 'failed'] %}

with
stored as (
    select
        {{ own | reject('in', shared_names) | join(', ') }},
        {% for column in shared_names %}traces.{{ column }} as trace_{{ column }},
        {% endfor %}
        notEmpty(traces.calls) as is_call,
        call
    from {{ ref('trace_versions') }} as traces final
    left array join traces.calls as call
),

charges as (
    select *, {{ unpacked_call('call', charge_columns()) }}
    from stored
),

priced as ({{ priced_calls('charges') }})

select
    {% for column in own %}
    {{ ('priced.trace_' if column in shared_names else 'priced.') ~ column }} as {{ column }},
    {% endfor %}
    {{ is_complete() }} as is_complete,
    {{ usage_measures('priced', 'priced.is_call', 'priced.is_call and priced.failed') }}
from priced
group by {{ own | join(', ') }}
