{{ daily_sums(ref('usage_hourly_versions'), usage_dimensions(), sums('hours', usage_counts())) }}
