select 'changes' as reason
from ({{ changed_score_hours(folded_until('score_hourly_versions')) }})
limit 1

union all

select 'unfinished run' as reason
where {{ folded_until('score_daily_versions') }} < {{ folded_until('score_hourly_versions') }}
