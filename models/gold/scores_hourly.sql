{{ score_figures('hour', ref('score_hourly_versions')) }}
