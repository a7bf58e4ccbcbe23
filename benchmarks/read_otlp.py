"""Measures the CPU time of decoding and normalising, in both encodings.

Without arguments it reads the captured traffic, and prompts of 100 KB and 1 MB. Give it folders of *.pb trace requests
to measure those as well. Each figure is the best of several rounds.
"""

import argparse
import time
from pathlib import Path

from spanloom_ingestion.otlp import Encoding, read_request
from tests.support.otlp import CapturedRequest, captures, chat_span, trace_request, transcode

SENTENCE = "The parcel left the depot on Monday; it should arrive within four working days.\n"


def measure(name: str, requests: list[CapturedRequest], encoding: Encoding, rounds: int) -> None:
    bodies = [transcode(request, encoding) for request in requests]
    timings = []
    for _ in range(rounds):
        started = time.process_time()
        spans = sum(len(read_request(body, "traces", encoding).batch.spans) for body in bodies)
        timings.append(time.process_time() - started)
    seconds, size = min(timings), sum(map(len, bodies))
    print(f"{name:24} {encoding:9} {seconds / spans * 1e6:9.1f} µs a span {size / seconds / 1e6:7.1f} MB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    workloads = {"captures": [each for capture in captures() for each in capture.requests if each.signal == "traces"]}
    for name, size in (("100 KB prompts", 10**5), ("1 MB prompts", 10**6)):
        body = trace_request([chat_span(prompt=SENTENCE * (size // len(SENTENCE))) for _ in range(8)])
        workloads[name] = [CapturedRequest(body, "traces", "protobuf")]
    for folder in options.folders:
        files = sorted(folder.glob("*.pb"))
        workloads[folder.name] = [CapturedRequest(file.read_bytes(), "traces", "protobuf") for file in files]
    for name, requests in workloads.items():
        measure(name, requests, "protobuf", options.rounds)
        measure(name, requests, "json", options.rounds)


if __name__ == "__main__":
    main()
