{{ config(tags=['scores']) }}

{{ daily_sums(ref('score_hourly_versions'), score_dimensions(), sums('hours', score_sums())) }}
