sources:
  - name: bronze
    description: Raw tables, made by the numbered migrations. They hold no prompt text, and no dbt command drops them.
    tables:
      - name: spans
        description: One row for each delivery of a span, until merges drop the repeats.
      - name: scores
        description: One row for each delivery of a piece of feedback or a score.
      - name: model_progress
        description: One row for each incremental model and run, until merges drop the older ones.
      - name: closed_days
        description: One row for each project and day whose spans or totals have expired. Its totals are final.
