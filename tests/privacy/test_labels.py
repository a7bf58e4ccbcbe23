from spanloom_core.control.projects import save_settings
from spanloom_core.project_settings import ProjectSettings
from tests.support import stored
from tests.support.otlp import chat_span, span


def test_customers_who_are_people_are_redacted_and_still_told_apart(stores, project, write):
    customers = ("Jane Doe", "Priya Sharma", "Wayne Enterprises", "claude")
    write(*(chat_span(attributes={"customer": customer}) for customer in customers))
    rows = stores.warehouse.rows(f"SELECT DISTINCT customer FROM bronze.spans WHERE project = '{project}'")
    shown = sorted(row["customer"].partition("#")[0] for row in rows)
    assert shown == ["<PERSON>", "<PERSON>", "Wayne Enterprises", "claude"]


def test_a_prompt_in_a_spans_name_is_not_stored_in_metadata_only_mode(stores, project, write):
    save_settings(stores.control, project, ProjectSettings(metadata_only=True))
    write(span("Plan the redundancies.task"), span("Is the tumour benign?", {"openinference.span.kind": "TOOL"}))
    left = stored.everything(stores, project)
    rows = stores.warehouse.rows(f"SELECT name FROM bronze.spans WHERE project = '{project}' ORDER BY name")
    assert [row["name"] for row in rows] == ["span", "tool"]
    assert b"redundancies" not in left
    assert b"tumour" not in left
