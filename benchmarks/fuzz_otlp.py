"""Fuzzes an OTLP decoder, and the dialects behind it, with atheris (which the project does not install).

    uv run --with atheris python benchmarks/fuzz_otlp.py json --seconds 120

It starts from the captured requests. Any input must give an UndecodableError, or a Reading whose values have their
declared types and survive JSON and MessagePack. An input that does not is saved as crash-* in the current folder.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))

with atheris.instrument_imports(include=["spanloom_ingestion"]):
    from spanloom_ingestion.otlp import Encoding

from tests.support.otlp import captures, transcode
from tests.support.reading import check_survives


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("encoding", choices=["protobuf", "json"])
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    encoding: Encoding = options.encoding

    def read_as_both_signals(body: bytes) -> None:
        check_survives(body, "traces", encoding)
        check_survives(body, "logs", encoding)

    with tempfile.TemporaryDirectory() as corpus:
        for number, request in enumerate(request for capture in captures() for request in capture.requests):
            Path(corpus, str(number)).write_bytes(transcode(request, encoding))
        flags = [f"-max_total_time={options.seconds}", f"-seed={options.seed}", "-timeout=10", "-print_final_stats=1"]
        atheris.Setup([sys.argv[0], corpus, *flags], read_as_both_signals)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
