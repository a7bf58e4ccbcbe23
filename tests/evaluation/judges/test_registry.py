import pytest

from spanloom_core.errors import InvalidInputError
from spanloom_evaluation.judges import Endpoint, Judge
from spanloom_evaluation.judges.registry import (
    State,
    add_judge,
    endpoint_of,
    judge_of,
    list_switches,
    list_versions,
    promote,
    retire,
    reused_endpoint,
)
from tests.support import stored


def test_a_later_version_waits_until_it_is_promoted(stores, project):
    first, second = (add_judge(stores, project, Judge("policy", f"openai/{name}")) for name in "ab")
    assert (first.state, second.state) == (State.ACTIVE, State.CANDIDATE)
    assert judge_of(stores, second).version == second.version

    for _ in range(2):
        promote(stores.control, project, second.version)
    assert [each.state for each in list_versions(stores.control, [project])] == [State.RETIRED, State.ACTIVE]
    retire(stores.control, project, second.version)
    switches = [(each.previous, each.version) for each in list_switches(stores.control, [project])]
    assert switches == [(None, first.version), (first.version, second.version), (second.version, None)]


def test_a_key_is_sealed_and_does_not_follow_a_change_of_address(stores, project):
    added = add_judge(stores, project, Judge("policy", "openai/a", endpoint=Endpoint(api_key="sk-sealed")))
    assert endpoint_of(stores, added).api_key == "sk-sealed"
    assert b"sk-sealed" not in stored.control(stores)
    with pytest.raises(InvalidInputError, match="another provider"):
        reused_endpoint(stores, added, "groq/a", trusted=True)
    assert not reused_endpoint(stores, added, "openai/b", trusted=False).trusted

    moved = add_judge(stores, project, Judge("policy", "openai/a", endpoint=Endpoint(api_base="http://127.0.0.1/v1")))
    assert (moved.version, moved.state, endpoint_of(stores, moved).api_key) == (added.version, State.ACTIVE, None)
    retire(stores.control, project, added.version)
