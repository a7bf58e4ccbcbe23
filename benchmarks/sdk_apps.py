"""The applications that sdk.py times. Each line of input names a shape and a count; the answer is nanoseconds.

All record the same chat of about 6 KB. The stock one writes it with msgspec, as the SDK does, since the standard
library's slower JSON would flatter the SDK.
"""

import json
import logging
import sys
import time
from contextlib import nullcontext

from opentelemetry import trace

MODEL = "gpt-4o"
INSTRUCTIONS, QUESTION, ANSWER = "Answer from these notes. " * 180, "Why is that so? " * 20, "It is because. " * 60
CALL = {"gen_ai.operation.name": "chat", "gen_ai.request.model": MODEL, "gen_ai.provider.name": "openai"}
USAGE = {"gen_ai.usage.input_tokens": 1200, "gen_ai.usage.output_tokens": 200}
WHO = {"spanloom.user": "u-17", "gen_ai.conversation.id": "chat-4"}


def chat(number):
    return [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": f"{QUESTION}{number}"}]


def as_parts(messages):
    return [{"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]} for each in messages]


class App:
    """`library` is a span of another library's, whose text is ready, so that only the processors differ."""

    sent = json.dumps(as_parts(chat(0)))
    received = json.dumps(as_parts([{"role": "assistant", "content": ANSWER}]))

    def __init__(self):
        self.tracer = trace.get_tracer("opentelemetry.instrumentation.openai")

    def library(self, number, attributes=CALL):
        with self.tracer.start_as_current_span("chat", kind=trace.SpanKind.CLIENT, attributes=attributes) as span:
            blanks = " " * (number % 2 + 1)  # makes each text a new string, as it would be
            text = {"gen_ai.input.messages": self.sent + blanks, "gen_ai.output.messages": self.received + blanks}
            span.set_attributes(text | USAGE)

    def library_in_context(self, number):
        self.library(number)

    def flush(self):
        trace.get_tracer_provider().force_flush()


class Stock(App):
    def __init__(self, url):
        from msgspec.json import encode
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{url}/v1/traces")))
        trace.set_tracer_provider(provider)
        super().__init__()
        self.encode, self.context = encode, nullcontext

        @self.tracer.start_as_current_span("ask", kind=trace.SpanKind.CLIENT, attributes=CALL)
        def ask(messages):
            trace.get_current_span().set_attributes(self.attributes(messages))
            return ANSWER

        self.decorator = lambda number: ask(chat(number))

    def library_in_context(self, number):
        self.library(number, CALL | WHO)

    def attributes(self, messages):
        sent = self.encode(as_parts(messages)).decode()
        received = self.encode(as_parts([{"role": "assistant", "content": ANSWER}])).decode()
        return {"gen_ai.input.messages": sent, "gen_ai.output.messages": received} | USAGE

    def block(self, number):
        with self.tracer.start_as_current_span("chat", kind=trace.SpanKind.CLIENT, attributes=CALL) as span:
            span.set_attributes(self.attributes(chat(number)))

    def empty_block(self, _):
        with self.tracer.start_as_current_span("step"):
            pass


class Spanloom(App):
    def __init__(self, url):
        import spanloom

        spanloom.init("benchmark", url=url, key="benchmark", instrument=False)
        super().__init__()
        self.sdk = spanloom
        self.context = lambda: spanloom.context(user="u-17", conversation="chat-4")

        @spanloom.observe(kind="llm", model=MODEL, provider="openai")
        def ask(messages):
            spanloom.current_step().record(input_tokens=1200, output_tokens=200)
            return ANSWER

        self.decorator = lambda number: ask(chat(number))

    def block(self, number):
        with self.sdk.llm(MODEL, chat(number), provider="openai") as call:
            call.record(output=ANSWER, input_tokens=1200, output_tokens=200)

    def empty_block(self, _):
        with self.sdk.step("step"):
            pass


class Langfuse(App):
    def __init__(self, url):
        import langfuse

        self.client = langfuse.Langfuse(public_key="pk", secret_key="sk", base_url=url)
        super().__init__()
        self.context = lambda: langfuse.propagate_attributes(user_id="u-17", session_id="chat-4")

        @langfuse.observe(as_type="generation")
        def ask(messages):
            self.client.update_current_generation(model=MODEL, usage_details={"input": 1200, "output": 200})
            return ANSWER

        self.decorator = lambda number: ask(chat(number))

    def block(self, number):
        start = self.client.start_as_current_observation
        with start(name="chat", as_type="generation", model=MODEL, input=chat(number)) as call:
            call.update(output=ANSWER, usage_details={"input": 1200, "output": 200})

    def empty_block(self, _):
        with self.client.start_as_current_observation(name="step"):
            pass


def run(app, shape, count):
    if shape == "flush":
        app.flush()
    elif shape == "library_in_context":
        with app.context():
            for number in range(count):
                app.library_in_context(number)
    else:
        record = getattr(app, shape)
        for number in range(count):
            record(number)


def main(contender, url):
    logging.disable()  # else the stock SDK would pay for a warning at each drop
    app = {"stock": Stock, "spanloom": Spanloom, "langfuse": Langfuse}[contender](url)
    for line in sys.stdin:
        shape, count = line.split()
        began = time.thread_time_ns()
        run(app, shape, int(count))
        print(time.thread_time_ns() - began, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
