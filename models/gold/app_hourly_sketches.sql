{{ app_sums('hour', ref('request_hourly_versions'), ref('usage_hourly_versions')) }}
