{% set near %}
    project in {projects:Array(String)} and toStartOfMinute(start_time) in (
        select arrayJoin({cut_hours:Array(DateTime('UTC'))})
            + toIntervalMinute(arrayJoin(range(-{{ repeat_minutes() }}, {{ 60 + repeat_minutes() }})))
    )
{% endset %}

select
    project,
    toStartOfMinute(start_time) as minute,
    {{ request_dimensions() | join(', ') }},
    {{ request_measures() }}
from {{ ref('trace_versions') }} final
where {{ is_in_cut_hours() }} and {{ is_request(near) }}
group by project, minute, {{ request_dimensions() | join(', ') }}
