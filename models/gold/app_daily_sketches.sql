{{ app_sums('day', ref('request_daily_versions'), ref('usage_daily_versions')) }}
