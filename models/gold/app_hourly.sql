{{ app_figures(ref('app_hourly_sketches')) }}
