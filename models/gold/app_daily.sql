{{ app_figures(ref('app_daily_sketches')) }}
