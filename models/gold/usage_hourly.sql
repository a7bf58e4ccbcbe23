{{ priced_usage('hour', ref('usage_hourly_versions')) }}
