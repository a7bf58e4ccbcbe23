from datetime import timedelta

import pytest

from spanloom import ForbiddenError, InvalidInputError, UnauthenticatedError
from spanloom_core.access import Role
from spanloom_core.control import keys
from spanloom_core.control.tables import now
from tests.support import stored

CREATE = """mutation($name: String! = "app", $project: String, $every: Boolean! = false) {
    createKey(name: $name, role: ADMIN, project: $project, everyProject: $every) { secret key { id project } } }"""
ROTATE = """mutation($id: ID!, $hours: Float! = 0) {
    rotateKey(id: $id, overlapHours: $hours) { secret key { name project role } } }"""
REVOKE = "mutation($id: ID!) { revokeKey(id: $id) { isValid } }"
ME = "{ me { platformRole roles { project role } } }"


def test_a_new_key_works_and_its_secret_is_kept_nowhere(api, project):
    admin = api.client(project, Role.ADMIN)
    secret = admin.query(CREATE)["createKey"]["secret"]
    roles = [{"project": project, "role": "ADMIN"}]
    assert api.using(secret).query(ME)["me"] == {"platformRole": None, "roles": roles}
    assert secret.encode() not in stored.control(api.stores)


def test_a_projects_admin_cannot_mint_or_touch_a_key_beyond_it(api, project):
    admin = api.client(project, Role.ADMIN)
    for beyond in ({"every": True}, {"project": "default"}):
        with pytest.raises(ForbiddenError):
            admin.query(CREATE, **beyond)
    for key, _ in (api.new_key(None, Role.VIEWER), api.new_key("default", Role.VIEWER)):
        for document in (ROTATE, REVOKE):
            with pytest.raises(InvalidInputError, match="no key with that id"):
                admin.query(document, id=key.id)
    assert {key["project"] for key in admin.query("{ keys { project } }")["keys"]} == {project}


def test_a_key_for_every_project_has_to_be_asked_for(api):
    owner = api.client(None, Role.ADMIN)
    with pytest.raises(InvalidInputError, match="Name a project"):
        owner.query(CREATE)
    assert owner.query(CREATE, every=True)["createKey"]["key"]["project"] is None


def test_a_rotated_key_works_until_the_overlap_is_over(api, project, monkeypatch):
    admin = api.client(project, Role.ADMIN)
    old, old_secret = api.new_key(project, Role.VIEWER)
    new = admin.query(ROTATE, id=old.id, hours=2)["rotateKey"]
    assert new["key"] == {"name": "test", "project": project, "role": "VIEWER"}
    api.using(old_secret).query(ME)
    with pytest.raises(InvalidInputError, match="already been rotated"):
        admin.query(ROTATE, id=old.id, hours=100)

    monkeypatch.setattr(keys, "now", lambda: now() + timedelta(hours=2))
    api.using(new["secret"]).query(ME)
    with pytest.raises(UnauthenticatedError):
        api.using(old_secret).query(ME)


@pytest.mark.parametrize("ending", [ROTATE, REVOKE])
def test_ending_a_key_ends_its_sessions(api, project, ending):
    key, secret = api.new_key(project, Role.VIEWER)
    session = api.using(secret).query("mutation { signIn { token } }")["signIn"]["token"]
    api.using(session).query(ME)
    api.client(project, Role.ADMIN).query(ending, id=key.id)
    for credential in (secret, session):
        with pytest.raises(UnauthenticatedError):
            api.using(credential).query(ME)


@pytest.mark.parametrize("name", ["", "  ", "two\nlines", "\x1b[2J", "x" * 101])
def test_a_name_is_one_short_line(api, project, name):
    with pytest.raises(InvalidInputError, match="one line"):
        api.client(project, Role.ADMIN).query(CREATE, name=name)
