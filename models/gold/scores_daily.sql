{{ score_figures('day', ref('score_daily_versions')) }}
