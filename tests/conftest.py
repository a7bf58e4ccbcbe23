import secrets

import pytest

from spanloom_core.control.projects import create_project
from tests.support.platform import Platform
from tests.support.services import Services
from tests.support.warehouse import embedded_stores

SLOW_FOLDERS = {"faults", "models", "prices", "dashboard", "privacy"}


@pytest.fixture(scope="session")
def new_services():
    """Each call gives settings for empty stores on the services that SPANLOOM_TEST_* variables name, if any."""
    with Services() as services:
        yield services.new_settings


@pytest.fixture(scope="session")
def stores(tmp_path_factory, new_services):
    """A warehouse and a control database with no platform around them."""
    with embedded_stores(tmp_path_factory.mktemp("stores"), **new_services()) as opened:
        yield opened


@pytest.fixture
def project(stores):
    """The name of a new, empty project in the session's stores."""
    return create_project(stores.control, f"test-{secrets.token_hex(4)}").name


@pytest.fixture(scope="session")
def platform(tmp_path_factory, new_services):
    with Platform(tmp_path_factory.mktemp("platform"), **new_services()) as running:
        yield running


@pytest.fixture(scope="session")
def full_platform(tmp_path_factory):
    """With the dashboard, Dagster and the demo."""
    folder = tmp_path_factory.mktemp("full")
    with Platform(folder, "--demo", ingest_processes=1, model_pause_seconds=0) as running:
        yield running


@pytest.fixture
def tenant(platform):
    """An administrator of a new, empty project on the session's platform."""
    return platform.new_project()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one worker: those of a folder, and all that need the full platform.

    The slow ones start first, so that the workers end together.
    """
    together = {item.path.parent for item in items if "full_platform" in item.fixturenames}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("full" if item.path.parent in together else item.path.parent.name))
    items.sort(key=lambda item: item.path.parent not in together and item.path.parent.name not in SLOW_FOLDERS)
