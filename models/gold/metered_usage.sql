select
    project,
    day,
    {{ (usage_dimensions() + usage_counts()) | join(', ') }}
from {{ ref('usage_daily_versions') }} final
