import subprocess
import sys

import pytest

from spanloom import ForbiddenError, InvalidInputError
from spanloom_core.access import Role
from spanloom_core.control.projects import change_settings, get_project
from spanloom_core.project_settings import ProjectSettings

UPDATE = """mutation($changes: ProjectSettingsInput!, $project: String) {
    updateProjectSettings(changes: $changes, project: $project) {
        textRetentionDays goldRetentionDays spansPerSecond redaction { allow patterns { entity regex } } } }"""


def test_what_is_left_out_stays_and_null_clears(api, project):
    admin = api.client(project, Role.ADMIN)
    change_settings(api.stores.control, project, {"redaction": {"allow": ["Ada"]}}, lambda policy: None)
    admin.query(UPDATE, changes={"textRetentionDays": 7, "goldRetentionDays": 900})
    patterns = [{"entity": "BADGE", "regex": r"B\d{6}"}]
    changed = admin.query(UPDATE, changes={"goldRetentionDays": None, "redaction": {"patterns": patterns}})
    assert changed["updateProjectSettings"] == {
        "textRetentionDays": 7,
        "goldRetentionDays": None,
        "spansPerSecond": None,
        "redaction": {"allow": ["Ada"], "patterns": patterns},
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"textRetentionDays": 0}, "text_retention_days"),
        ({"metadataOnly": None}, "metadata_only"),
        ({"metadataOnly": True, "redaction": {"patterns": [{"entity": "A", "regex": "("}]}}, "regular expression"),
    ],
)
def test_a_bad_change_names_its_cause_and_saves_nothing(api, project, changes, cause):
    with pytest.raises(InvalidInputError, match=cause):
        api.client(project, Role.ADMIN).query(UPDATE, changes=changes)
    assert get_project(api.stores.control, project).settings == ProjectSettings()


def test_a_change_made_while_a_policy_is_checked_is_kept(stores, project):
    def meanwhile(policy):
        change_settings(stores.control, project, {"metadata_only": True}, None)

    change_settings(stores.control, project, {"redaction": {"allow": ["Ada"]}}, meanwhile)
    settings = get_project(stores.control, project).settings
    assert (settings.metadata_only, settings.redaction.allow) == (True, ("Ada",))


def test_only_the_platforms_admin_sets_quotas_and_makes_projects(api, project):
    create = f'mutation {{ createProject(name: "{project}-2") {{ name }} }}'
    for document in (UPDATE, create):
        variables = {"changes": {"spansPerSecond": 10**6}, "project": project}
        with pytest.raises(ForbiddenError):
            api.client(project, Role.ADMIN).query(document, **variables)
        api.client(None, Role.ADMIN).query(document, **variables)


def test_the_api_does_not_load_presidio():
    check = "import sys, spanloom_api.app; sys.exit('presidio_analyzer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
