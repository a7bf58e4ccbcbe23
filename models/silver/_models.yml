models:
  - name: spans
    description: >
      One row for each span, however often it was delivered. Team, customer, user, conversation and prompt version set
      on one span of a trace are filled in on the others.
    data_tests:
      - unique_together:
          arguments: {columns: [project, trace_id, span_id]}
      - always_true:
          name: only_counted_spans_have_usage
          arguments: {condition: is_counted or (input_tokens is null and output_tokens is null and cost_usd is null)}
    columns:
      - name: trace_id
        description: 16 bytes. `lower(hex(trace_id))` is the id as the API shows it.
      - name: kind
        data_tests:
          - accepted_values:
              arguments: {values: [llm, embedding, retrieval, tool, agent, other]}
      - name: is_counted
        description: Whether this span stands for a model call in its trace. Only such a span has tokens and a cost.
      - name: cost_usd
        description: Adds up to its trace's cost. For totals across traces, sum `calls` instead.

  - name: calls
    description: One row for each real model call, even if several spans or traces record it. Totals are sums of these.
    data_tests:
      - unique_together:
          arguments: {columns: [project, trace_id, span_id]}
      - always_true:
          name: a_call_has_a_cost_or_a_reason
          arguments: {condition: (cost_usd is null) = notEmpty(unpriced_reason)}
    columns:
      - name: input_tokens
        description: Includes cache reads and writes. Null if not reported.
      - name: output_tokens
        description: Includes reasoning. Null if not reported.
      - name: cost_usd
        description: At the price in force when the call started. Null if unpriced.

  - name: traces
    description: One row for each trace, with or without its root.
    data_tests:
      - unique_together:
          arguments: {columns: [project, trace_id]}
      - always_true:
          name: a_failed_trace_has_an_error
          arguments: {condition: has_error or not failed}
    columns:
      - name: latency_ms
        description: The root's duration or, while there is no root, from the first start to the last end.
      - name: model
        description: That of its last model call that is not an embedding. So is the prompt version.
      - name: failed
        description: The outcome. True when the root or the last model call failed.
      - name: has_error
        description: Whether any span failed, even if a retry recovered.
      - name: is_complete
        description: Whether its root ended at least ten minutes ago.
      - name: feedback
        description: Its latest thumb, or empty.
        data_tests:
          - accepted_values:
              arguments: {values: [up, down, ""]}

  - name: conversations
    description: One row for each project and conversation id. Each of its traces is a turn.
    data_tests:
      - always_true:
          name: a_turn_has_at_most_one_thumb
          arguments: {condition: thumbs_up + thumbs_down <= turns}

  - name: tool_calls
    description: One row for each tool span.
    data_tests:
      - unique_together:
          arguments: {columns: [project, trace_id, span_id]}

  - name: feedback
    description: One row for each piece of feedback or score, whether or not its trace has arrived.
    data_tests:
      - unique_together:
          arguments: {columns: [project, trace_id, span_id, name, scored_at]}
    columns:
      - name: name
        description: "`user_feedback` is a thumb: value 1 is up and 0 is down."

  - name: evaluations
    description: >
      One row for each trace and check that applies to it, for each trace and version of a judge that read it, and for
      each score. Of a trace's thumbs it has only the latest.
    data_tests:
      - always_true:
          name: an_error_has_no_score
          arguments: {condition: empty(error) or score is null}
    columns:
      - name: start_time
        description: Of the trace. Null for a score whose trace the models have not seen.
      - name: source
        description: "`check`, `judge` or `score`."
      - name: score
        description: Higher is better, and a check passes with 1. Null on an error, and for a score with only a label.
      - name: inclusion_probability
        description: Weigh each score by one over this. Null for a verdict outside the sample, which no estimate counts.
      - name: rationale_ref
        description: Names a judge's rationale, or the span whose text may hold a score's comment. It is not text itself.
