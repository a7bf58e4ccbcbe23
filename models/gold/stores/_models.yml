# These tables outlive the spans that they sum. They keep old versions and tombstones until merges drop them, so read
# the views in gold instead, through which they are also tested.
models:
  - name: usage_hourly_versions
    description: With FINAL, one row for each of `usage_hourly`. It holds tokens by price key, and no cost.

  - name: usage_daily_versions
    description: With FINAL, one row for each of `usage_daily`. It holds tokens by price key, and no cost.

  - name: request_hourly_versions
    description: With FINAL, one row for each project, hour, app, environment, prompt and model of requests.

  - name: request_daily_versions
    description: With FINAL, one row for each project, day, app, environment, prompt and model of requests.

  - name: score_hourly_versions
    description: With FINAL, one row for each of `scores_hourly`.

  - name: score_daily_versions
    description: With FINAL, one row for each of `scores_daily`.
