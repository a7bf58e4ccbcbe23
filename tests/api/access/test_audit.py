import pytest
from sqlalchemy.exc import OperationalError

from spanloom import InvalidInputError
from spanloom_core.access import Role
from spanloom_core.control.audit import AuditWriter, audit_log, read_audit_log, record_command
from spanloom_core.control.database import open_database
from spanloom_core.settings import Settings
from tests.support.warehouse import eventually

LOG = """query($after: String) { auditLog(first: 2, after: $after) {
    nodes { actor action project target } pageInfo { hasNextPage endCursor } } }"""


def test_a_change_is_recorded_by_name_and_not_by_value(api, project):
    key, secret = api.new_key(project, Role.ADMIN)
    admin = api.using(secret)
    admin.query('mutation { updateProjectSettings(changes: {metadataOnlyApps: ["private"]}) { metadataOnly } }')
    assert admin.query(LOG)["auditLog"]["nodes"] == [
        {
            "actor": f"test (key {key.id})",
            "action": "updateProjectSettings",
            "project": project,
            "target": "metadata_only_apps",
        }
    ]


def test_pages_hold_each_record_once_while_more_arrive(api, project):
    admin = api.client(project, Role.ADMIN)
    for number in range(5):
        record_command(api.stores.control, "export", str(number), project)
    seen, page = [], {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        log = admin.query(LOG, after=page["endCursor"])["auditLog"]
        seen, page = seen + [record["target"] for record in log["nodes"]], log["pageInfo"]
        record_command(api.stores.control, "export", "later", project)
    assert seen == ["4", "3", "2", "1", "0"]
    with pytest.raises(InvalidInputError, match="not a cursor"):
        admin.query(LOG, after="9" * 40)


def test_a_read_is_written_soon_without_anyone_asking(stores, project):
    AuditWriter(stores.control).record("someone", "readText", "a trace", project, wait=False)
    assert eventually(lambda: read_audit_log(stores.control, [project], 10).records)[0].target == "a trace"


def test_reads_stop_while_the_log_cannot_be_written_and_no_record_is_lost(tmp_path):
    control = open_database(Settings(data_dir=tmp_path))
    writer = AuditWriter(control)
    writer.record("someone", "readText", "first", None, wait=False)
    with pytest.raises(OperationalError):
        writer.flush()
    with pytest.raises(OperationalError):
        writer.record("someone", "readText", "refused", None, wait=False)

    audit_log.create(control)
    writer.record("someone", "readText", "second", None, wait=False)
    writer.flush()
    assert [record.target for record in read_audit_log(control, [None], 10).records] == ["second", "first"]
