# An OpenTelemetry Collector in front of Spanloom. It keeps every trace with an error, a model call or a slow span, a
# tenth of the others, and all log records. It needs SPANLOOM_API_URL and SPANLOOM_INGEST_KEY.
#
# All spans of a trace must reach the same Collector. It asks senders for no key, so keep it on a private network.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_GRPC_ADDRESS:-127.0.0.1:14317}
        max_recv_msg_size_mib: 32
      http:
        endpoint: ${env:COLLECTOR_HTTP_ADDRESS:-127.0.0.1:14318}
        max_request_body_size: 33554432

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 1536

  tail_sampling:
    # A trace is passed on as soon as one span earns it, so only plain spans ever wait here.
    sampling_strategy: span-ingest
    decision_wait: ${env:COLLECTOR_TRACE_WAIT:-2m}
    num_traces: 200000
    decision_cache:
      sampled_cache_size: 1000000
      # Forget a refusal at once: a model call that ends after the wait is judged anew, and its cost still counts.
      non_sampled_cache_size: 1
    policies:
      - name: model-calls
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            # The GenAI conventions, as written by OpenTelemetry, Anthropic, Pydantic AI, Strands, Vercel 7 and others
            - span.attributes["gen_ai.operation.name"] != nil or span.attributes["gen_ai.system"] != nil
            - span.attributes["gen_ai.request.model"] != nil or span.attributes["gen_ai.response.model"] != nil
            - span.attributes["gen_ai.usage.input_tokens"] != nil or span.attributes["gen_ai.usage.prompt_tokens"] != nil
            # OpenInference
            - span.attributes["openinference.span.kind"] != nil
            - span.attributes["llm.model_name"] != nil or span.attributes["embedding.model_name"] != nil
            # OpenLLMetry
            - span.attributes["llm.request.type"] != nil
            # Vercel 6
            - span.attributes["ai.operationId"] != nil
            # LiteLLM
            - span.name == "raw_gen_ai_request" or span.name == "litellm_request"
            # OpenLIT, whose failed calls may have no attributes
            - IsMatch(scope.name, "^openlit")
            # Langfuse
            - IsMatch(span.attributes["langfuse.observation.type"], "(?i)generation|embedding")
            - span.attributes["langfuse.observation.usage_details"] != nil
            - span.attributes["langfuse.observation.model.name"] != nil
            # LangSmith
            - IsMatch(span.attributes["langsmith.span.kind"], "(?i)llm|embedding")
            # MLflow
            - IsMatch(span.attributes["mlflow.spanType"], "(?i)chat_model|llm|embedding")
      - name: errors
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.status.code == STATUS_CODE_ERROR
          spanevent:
            - spanevent.name == "exception"
      - name: feedback
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          spanevent:
            - spanevent.name == "gen_ai.evaluation.result"
      - name: slow
        type: ottl_condition
        ottl_condition:
          error_mode: ignore
          span:
            - span.end_time - span.start_time >= Duration("5s")
      - name: a-tenth-of-the-rest
        type: probabilistic
        probabilistic:
          sampling_percentage: 10

exporters:
  otlp_http:
    endpoint: ${env:SPANLOOM_API_URL}
    headers:
      authorization: Bearer ${env:SPANLOOM_INGEST_KEY}
    timeout: 60s
    retry_on_failure:
      initial_interval: 1s
      max_elapsed_time: 0s # never give up: Spanloom counts a resent span once
    sending_queue:
      sizer: bytes
      queue_size: 536870912
      block_on_overflow: true
      batch:
        flush_timeout: 200ms
        min_size: 1048576

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, tail_sampling]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
