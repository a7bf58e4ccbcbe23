{{ priced_usage('day', ref('usage_daily_versions')) }}
