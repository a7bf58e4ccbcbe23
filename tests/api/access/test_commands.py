import json

import pytest
from typer.testing import CliRunner

from spanloom_cli.app import app
from spanloom_core.control.keys import find_key
from spanloom_core.errors import InvalidInputError


@pytest.fixture
def run(stores):
    def command(*words):
        result = CliRunner().invoke(app, words, env=stores.settings.child_environment(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    return command


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_keys_life_is_in_the_audit_log(run, stores, project):
    first = run("keys", "create", "checkout", "--role", "ingest", "--project", project)
    first_id = find_key(stores.control, first).id
    second = run("keys", "rotate", first_id, "--overlap-hours", "1")
    run("keys", "revoke", find_key(stores.control, second).id)

    assert [key["valid"] for key in records(run("keys", "list", "--project", project, "--json"))] == [True, False]
    assert first_id in run("keys", "list")
    log = run("audit", "--project", project, "--json")
    assert [record["action"] for record in records(log)] == ["revokeKey", "rotateKey", "createKey"]
    assert "slk_" not in log


def test_members_are_set_changed_and_removed(run, project):
    for role in ("viewer", "Admin"):
        run("members", "set", "Ada@Example.com", "--role", role, "--project", project)
    listed = records(run("members", "list", "--project", project, "--json"))
    assert listed == [{"email": "ada@example.com", "project": project, "role": "admin"}]
    run("members", "remove", "ada@example.com", "--project", project)
    assert run("members", "list", "--project", project) == "There are no members."


def test_a_projects_settings_are_changed_and_reset(run, project):
    name = f"{project}-new"
    run("projects", "create", name)
    run("projects", "set", name, "--metadata-only-app", "hr", "--spans-per-second", "5", "--pattern", r"BADGE=B=\d+")
    run("projects", "set", name, "--reset", "spans-per-second", "--text-retention-days", "7")
    shown = json.loads(run("projects", "show", name))
    assert (shown["metadata_only_apps"], shown["spans_per_second"], shown["text_retention_days"]) == (["hr"], None, 7)
    assert shown["redaction"]["patterns"] == [{"entity": "BADGE", "regex": r"B=\d+"}]
    assert name in run("projects", "list")


def test_a_mistyped_project_is_named(run):
    with pytest.raises(InvalidInputError, match="no project named 'defualt'"):
        run("keys", "create", "app", "--role", "viewer", "--project", "defualt")
