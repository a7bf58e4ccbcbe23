select (project, day) as group_key, project, {{ (price_key_columns() + usage_counts()) | join(', ') }}
from {{ ref('usage_daily_versions') }} final
