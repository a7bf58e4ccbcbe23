import pytest

from tests.support.model_server import model_server


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("spanloom_evaluation.judges.judge.FIRST_WAIT_SECONDS", 0)
    with model_server() as running:
        yield running
