# The pieces from which the API puts together figures for any window and time zone. It reads whole days and hours from
# the totals, and from silver only the `cut_hours`: those in which the window or one of its buckets begins or ends.
models:
  - name: cut_spans
    description: Takes `projects`, `start`, `end` and `cut_hours`. One row for each span, shaped like hourly usage.

  - name: cut_calls
    description: Takes the same. One row for each model call.

  - name: cut_requests
    description: Takes the same. One row for each project, minute, app, environment, prompt version and model.

  - name: usage_to_price
    description: One row for each of daily usage. The API puts the rows that it wants priced in its place.

  - name: priced_groups
    description: Takes `projects`. One row for each `group_key` of `usage_to_price`, with its cost.
