models:
  - name: app_daily
    description: >
      One row for each project, UTC day, app, prompt version and model. Tokens and cost belong to each call's own model.
      A request, with its latency, outcome and feedback, belongs to its last model call that is not an embedding.
    data_tests:
      - unique_together:
          arguments: {columns: [project, day, app, prompt_version, model]}
      - always_true:
          name: daily_parts_fit_their_wholes
          arguments:
            condition: failed_requests <= requests and thumbs_up + thumbs_down <= requests and unpriced_calls <= llm_calls
    columns: &app_columns
      - name: requests
        description: Traces, apart from those that only repeat a call of another trace.
      - name: rootless_requests
        description: Those whose root has not arrived.
      - name: cost_usd
        description: Of the priced calls. Null if there is none.
      - name: p95_latency_ms
        description: Within 1%. Percentiles cannot be averaged; to roll them up, use the model's `_sketches` twin.
      - name: thumbs_down_rate
        description: Among the requests that have a thumb.
      - name: score_averages
        description: Weighted, by `source:metric@version`. `score_samples` has the sample sizes under the same keys.

  - name: app_hourly
    description: As `app_daily`, with one row for each project, hour, app, prompt version and model.
    data_tests:
      - unique_together:
          arguments: {columns: [project, hour, app, prompt_version, model]}
    columns: *app_columns

  - name: app_daily_sketches
    description: One row for each of `app_daily`, with only what can be rolled up. Tested through `app_daily`.
    columns: &sketch
      - name: latency_sketch
        description: Read it with `quantilesDDMerge(0.01, 0.5, 0.95)(latency_sketch)`, or any other levels.

  - name: app_hourly_sketches
    description: One row for each of `app_hourly`, with only what can be rolled up. Tested through `app_hourly`.
    columns: *sketch

  - name: scores_daily
    description: >
      One row for each project, UTC day, app, environment, prompt version, model, source, evaluator, version and metric.
      A score weighs one over its inclusion probability.
    data_tests:
      - always_true:
          name: every_daily_score_weighs_at_least_one
          arguments: {condition: weight_sum >= samples}

  - name: scores_hourly
    description: As `scores_daily`, with one row for each hour in place of each day.

  - name: usage_daily
    description: >
      Spans, calls, tokens and cost. One row for each project, day, app, environment, team, customer, prompt version,
      model and price key. Spans are counted in rows of their own, which have no calls.
    data_tests:
      - always_true:
          name: daily_calls_have_a_cost_or_are_unpriced
          arguments: {condition: "unpriced_calls = if(cost_usd is null, llm_calls, 0)"}

  - name: usage_hourly
    description: As `usage_daily`, with one row for each hour in place of each day.
    data_tests:
      - always_true:
          name: hourly_failures_are_among_the_calls
          arguments: {condition: failed_calls <= llm_calls}

  - name: metered_usage
    description: One row for each of `usage_daily`, before pricing.

  - name: chargeback
    description: One row for each project, UTC day, team, app and customer that made model calls.
    data_tests:
      - unique_together:
          arguments: {columns: [project, day, team, app, customer]}

unit_tests:
  - name: chargeback_does_not_show_unpriced_calls_as_free
    model: chargeback
    given:
      - input: ref('usage_daily')
        rows:
          - {app: mixed, llm_calls: 2, unpriced_calls: 0, cost_usd: 3}
          - {app: mixed, llm_calls: 1, unpriced_calls: 1, cost_usd: null}
          - {app: unpriced, llm_calls: 5, unpriced_calls: 5, cost_usd: null}
          - {app: only_spans, llm_calls: 0, unpriced_calls: 0, cost_usd: null}
    expect:
      rows:
        - {app: mixed, llm_calls: 3, unpriced_calls: 1, cost_usd: 3}
        - {app: unpriced, llm_calls: 5, unpriced_calls: 5, cost_usd: null}
