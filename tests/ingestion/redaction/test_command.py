"""`spanloom redact`."""

import json

import pytest
import typer
from typer.testing import CliRunner

from spanloom_cli.commands.redact import redact
from spanloom_ingestion.redaction import redactor


def run(data):
    app = typer.Typer()
    app.command()(redact)
    result = CliRunner().invoke(app, [], input=data)
    return result, [json.loads(line) for line in result.stdout.splitlines()]


def test_each_line_is_answered_with_offsets_in_characters():
    result, lines = run('\ufeff{"text": "😀\\ud800 pat@example.com"}\r\n\r\n{"text": "", "id": 2}'.encode())
    assert result.exit_code == 0
    assert lines == [
        {"text": "😀\ud800 <EMAIL_ADDRESS>", "findings": [{"start": 3, "end": 18, "type": "EMAIL_ADDRESS"}]},
        {"text": "", "findings": []},
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [(b"pat@example.com", "is not valid JSON"), (b'{"text": 1}', "has no string"), (b"\xff\xfe{", "is not UTF-8")],
)
def test_a_bad_line_is_named_but_not_quoted(line, reason):
    result, lines = run(b'{"text": "ok"}\n' + line + b"\n")
    assert (result.exit_code, len(lines)) == (2, 1)
    assert f"line 2 {reason}" in result.stderr
    assert "pat@" not in result.stderr


def test_a_text_that_cannot_be_checked_is_withheld(monkeypatch):
    monkeypatch.setattr(redactor, "find_names", None)
    result, lines = run(b'{"text": "pat@example.com"}\n')
    assert (result.exit_code, lines[0]["text"]) == (0, "<WITHHELD>")
    assert "1 of the texts could not be checked" in result.stderr
