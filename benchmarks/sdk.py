"""What a span costs the calling thread: the SDK against stock OpenTelemetry, and Langfuse's SDK beside them.

Each runs in a process of its own, towards a mock on loopback that is up, down, hanging or refusing. They take turns
in short rounds, and time is the calling thread's CPU time, garbage collection included, so other load matters little.
It exits with 1 if a ratio of the SDK's is over 1.2, or its memory still grows once the buffer is full.

    uv venv /tmp/langfuse && uv pip install --python /tmp/langfuse/bin/python langfuse
    uv run python benchmarks/sdk.py --langfuse-python /tmp/langfuse/bin/python
"""

import argparse
import socket
import subprocess
import sys
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

STATES = ("up", "down", "hanging", "refusing")
SHAPES = ("library", "library_in_context", "block", "decorator", "empty_block")
SPANS_A_ROUND = 100
MOST_RATIO = 1.2
MOST_GROWTH_MIB = 5


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.server.state == "hanging":
            threading.Event().wait()
        with suppress(ConnectionError):
            self.send_response(429 if self.server.state == "refusing" else 200)
            self.send_header("Retry-After", "1")
            self.send_header("Content-Length", "0")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def mock(state):
    if state == "down":
        with socket.socket() as closed:  # holds the port, and does not listen
            closed.bind(("127.0.0.1", 0))
            yield f"http://127.0.0.1:{closed.getsockname()[1]}"
        return
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.state = state
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class App:
    def __init__(self, python, contender, url):
        command = [python, Path(__file__).with_name("sdk_apps.py"), contender, url]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        self.nanoseconds = Counter()
        self.memory = []

    def ask(self, line):
        print(line, file=self.process.stdin)
        return int(self.process.stdout.readline())

    def play_round(self, flush):
        for shape in SHAPES:
            self.nanoseconds[shape] += self.ask(f"{shape} {SPANS_A_ROUND}")
        if flush:  # so that a healthy run drops nothing, which would be cheaper
            self.ask("flush 0")
        self.memory.append(psutil.Process(self.process.pid).memory_info().rss / 2**20)

    def end(self):
        self.process.kill()
        self.process.wait()


def measure(state, pythons, rounds):
    with mock(state) as url, ExitStack() as stack:
        apps = {name: App(python, name, url) for name, python in pythons.items()}
        for app in apps.values():
            stack.callback(app.end)
            app.play_round(flush=state == "up")
            app.nanoseconds.clear()
        for _ in range(rounds):
            for app in apps.values():
                app.play_round(flush=state == "up")
        return apps


def report(state, apps, rounds):
    """Prints the figures, and gives whether the SDK met its targets."""
    stock, ours = apps["stock"].nanoseconds, apps["spanloom"]
    print(f"\n{state:<24}" + "".join(f"{name:>22}" for name in apps))
    for shape in SHAPES:
        costs = [app.nanoseconds[shape] for app in apps.values()]
        cells = [f"{cost / rounds / SPANS_A_ROUND / 1000:.1f} µs {cost / stock[shape]:5.2f}x" for cost in costs]
        print(f"{shape:<24}" + "".join(f"{cell:>22}" for cell in cells))
    samples = [f"{app.memory[0]:.0f}, {app.memory[rounds // 2]:.0f}, {app.memory[-1]:.0f}" for app in apps.values()]
    print(f"{'MiB: start, half, end':<24}" + "".join(f"{cell:>22}" for cell in samples), flush=True)
    is_flat = ours.memory[-1] - max(ours.memory[: rounds // 2 + 1]) <= MOST_GROWTH_MIB
    return is_flat and all(ours.nanoseconds[shape] <= MOST_RATIO * stock[shape] for shape in SHAPES)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=60, help="of 500 spans; the buffer fills in about 10")
    parser.add_argument("--states", nargs="+", choices=STATES, default=STATES)
    parser.add_argument("--langfuse-python", help="the Python of an environment that has langfuse")
    options = parser.parse_args()
    pythons = {"stock": sys.executable, "spanloom": sys.executable}
    if options.langfuse_python:
        pythons["langfuse"] = options.langfuse_python
    met = [report(state, measure(state, pythons, options.rounds), options.rounds) for state in options.states]
    print("\nThe targets are met." if all(met) else "\nA target is missed.")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
