"""What needs a process of its own: imports, the global provider, forks and exit."""

from tests.support.collector import HANG, run_app

FIVE_SPANS = """
    spanloom.init("shop", instrument=False, exit_timeout={})
    for number in range(5):
        with spanloom.step(str(number)):
            pass
"""


def test_before_init_nothing_heavy_is_loaded_and_everything_is_harmless(tmp_path, collector):
    code = """
    import random, sys, threading

    @spanloom.observe
    def early(text):
        spanloom.feedback(True)
        spanloom.capture("questions", text)
        return text

    with spanloom.context(user="pat"), spanloom.llm("small", "Hi") as call:
        call.record(output=early("unseen"))
    assert call.trace_id is None and spanloom.flush() and threading.active_count() == 1
    heavy = ("spanloom_", "opentelemetry.sdk", "google.protobuf", "numpy", "pydantic", "sqlalchemy", "pytest", "openai")
    assert not [name for name in sys.modules if name.startswith(heavy)]

    spanloom.init("shop", instrument=False)
    for _ in range(2):
        random.seed(1)
        early("seen")

    from opentelemetry import context, propagate
    context.attach(propagate.extract({"traceparent": f"00-{'1' * 32}-{'1' * 16}-00"}))
    early("a load balancer did not sample it")
    """
    assert run_app(tmp_path, collector.url, code).stderr == ""
    assert collector.names == ["early"] * 3
    assert len({span.trace_id for span in collector.spans}) == 3


def test_init_joins_the_apps_provider_and_instruments_each_llm_library_once(tmp_path, collector):
    (tmp_path / "fake-1.dist-info").mkdir()
    (tmp_path / "fake-1.dist-info" / "METADATA").write_text("Name: fake\nVersion: 1\n")
    points = ["llama-index = fake:A", "llama_index = fake:B", "flask = fake:C", "groq = fake:D", "Groq = fake:Own"]
    points += ["cohere = missing:E", "Cohere = fake:F", "anthropic = fake:G"]
    (tmp_path / "fake-1.dist-info" / "entry_points.txt").write_text(
        "\n".join(["[opentelemetry_instrumentor]", *points])
    )
    code = """
    import os, sys
    from opentelemetry import trace
    from opentelemetry.instrumentation.instrumentor import BaseInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    class Fake(BaseInstrumentor):
        instrumentation_dependencies = _uninstrument = lambda self: []
        _instrument = lambda self, **_: print(type(self).__name__)

    sys.modules["fake"] = sys.modules["__main__"]
    A, B, C, D, Own, F, G = (type(name, (Fake,), {}) for name in "A B C D Own F G".split())
    Own().instrument()
    os.environ["OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"] = "openai"

    provider, theirs = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(theirs))
    trace.set_tracer_provider(provider)
    spanloom.init("shop")
    spanloom.init("shop")
    with trace.get_tracer("web").start_as_current_span("request"), spanloom.step("answer"):
        pass
    assert len(theirs.get_finished_spans()) == 2 and not {"openai", "anthropic"} & set(sys.modules)
    """
    done = run_app(tmp_path, collector.url, code)
    assert (sorted(done.stdout.split()), done.stderr) == (["A", "F", "Own"], "")
    assert collector.names == ["answer", "request"]


def test_a_forked_child_sends_its_own_spans_and_not_its_parents(tmp_path, collector):
    code = """
    import os

    spanloom.init("shop", instrument=False)
    with spanloom.step("parent"):
        pass
    if os.fork() == 0:
        with spanloom.step("child"):
            pass
        os._exit(0 if spanloom.flush(30) else 1)
    assert os.wait()[1] == 0
    """
    run_app(tmp_path, collector.url, code)
    assert collector.names == ["child", "parent"]


def test_children_of_multiprocessing_send_without_a_flush(tmp_path, collector):
    code = """
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    spanloom.init("shop", instrument=False, exit_timeout=30)

    def work(name):
        with spanloom.step(name):
            pass

    if __name__ == "__main__":
        forks = multiprocessing.get_context("fork")
        with forks.Pool(2) as pool:
            pool.map(work, ["pool"] * 4)
        with ProcessPoolExecutor(1, forks) as executor:
            executor.submit(work, "executor")
        spawned = multiprocessing.get_context("spawn").Process(target=work, args=["spawned"])
        spawned.start()
        spawned.join()
    """
    run_app(tmp_path, collector.url, code)
    assert collector.names == ["executor", *["pool"] * 4, "spawned"]


def test_exit_delivers_everything_with_no_flush(tmp_path, collector):
    assert run_app(tmp_path, collector.url, FIVE_SPANS.format(30)).stderr == ""
    assert collector.names == list("01234")


def test_flush_and_exit_give_up_on_a_platform_that_never_answers(tmp_path, collector):
    collector.status = HANG
    done = run_app(tmp_path, collector.url, FIVE_SPANS.format(0.2) + "    print(spanloom.flush(1))")
    assert done.stdout == "FlushReport(unsent=5, dropped=0)\n"
    assert done.stderr == "Spanloom could not send 5 spans, scores or dataset items before exit.\n"


def test_sigterm_flushes_and_kills_unless_the_app_handles_it(tmp_path, collector):
    code = """
    import os, signal, time

    def ended(work):
        if (child := os.fork()) == 0:
            work()
            os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def record_and_stop(name):
        with spanloom.step(name):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    def unhandled():
        spanloom.init("shop", instrument=False, exit_timeout=30)
        for _ in range(20):  # children that are ended at once
            if (child := os.fork()) == 0:
                time.sleep(5)
                os._exit(0)
            os.kill(child, signal.SIGTERM)
            assert os.waitpid(child, 0)[1] == signal.SIGTERM
        record_and_stop("unhandled")

    def handled_before():
        signal.signal(signal.SIGTERM, lambda *_: os._exit(7))
        spanloom.init("shop", instrument=False)
        os.kill(os.getpid(), signal.SIGTERM)

    def passed_on():
        spanloom.init("shop", instrument=False)
        earlier = signal.signal(signal.SIGTERM, lambda *given: earlier(*given))
        record_and_stop("passed on")
        spanloom.flush(30)

    import spanloom._export.outbox  # once, for all three
    print([ended(work) for work in (unhandled, handled_before, passed_on)])
    """
    done = run_app(tmp_path, collector.url, code)
    assert (done.stdout, done.stderr, collector.names) == ("[-15, 7, 0]\n", "", ["passed on", "unhandled"])
