import json

import pytest

import spanloom
from spanloom._config import configure, current_config

LOCAL, OTHER = "http://127.0.0.1:50001", "https://spanloom.example"


@pytest.fixture
def written(tmp_path, monkeypatch):
    path = tmp_path / ".spanloom" / "connection.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"url": LOCAL, "ingest_key": "ingest", "admin_key": "admin"}))
    path.chmod(0o600)
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")
    return path


def found(*arguments, **options):
    config = current_config(*arguments, **options)
    return config.url, config.key


def test_a_local_platform_is_found_with_no_settings(written):
    assert found() == found("http://localhost:50001/") == (LOCAL, "ingest")
    assert found(local_key="admin_key") == (LOCAL, "admin")


def test_a_key_from_disk_goes_to_no_other_address(written, monkeypatch):
    assert found(OTHER) == (OTHER, None)
    monkeypatch.setenv("SPANLOOM_URL", OTHER)
    assert found() == (OTHER, None)
    with pytest.raises(spanloom.UnauthenticatedError, match="SPANLOOM_KEY"):
        spanloom.Client()


def test_a_file_that_others_can_read_is_not_trusted(written):
    written.chmod(0o644)
    assert found()[1] is None


def test_arguments_outrank_the_environment_and_keys_stay_with_their_address(written, monkeypatch):
    monkeypatch.setenv("SPANLOOM_URL", OTHER)
    monkeypatch.setenv("SPANLOOM_KEY", " from-env\n")
    assert found() == (OTHER, "from-env")
    configure(key="given")
    assert found() == (OTHER, "given")
    assert found("https://third.example") == ("https://third.example", None)
    assert "given" not in repr(current_config())
