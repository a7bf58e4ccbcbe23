{{ with_scores('day', app_figures(ref('app_daily_sketches')), ref('scores_daily')) }}
