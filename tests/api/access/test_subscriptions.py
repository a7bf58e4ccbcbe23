from spanloom_api.graphql import guard
from spanloom_core.access import Role


def test_an_unexpected_error_in_a_subscription_is_masked_and_logged(api, project, monkeypatch, caplog):
    def fail(control):
        raise ValueError("the failed statement, with a password in it")

    monkeypatch.setattr(guard, "project_names", fail)
    _, key = api.new_key(project, Role.VIEWER)
    with api.http.websocket_connect("/graphql", ["graphql-transport-ws"]) as socket:
        socket.send_json({"type": "connection_init", "payload": {"Authorization": f"Bearer {key}"}})
        assert socket.receive_json()["type"] == "connection_ack"
        socket.send_json({"id": "1", "type": "subscribe", "payload": {"query": "subscription { live { __typename } }"}})
        answer = str(socket.receive_json())
    assert "Something went wrong" in answer
    assert "password" not in answer
    assert "GraphQL field ['live'] failed" in caplog.text
