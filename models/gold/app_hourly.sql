{{ with_scores('hour', app_figures(ref('app_hourly_sketches')), ref('scores_hourly')) }}
