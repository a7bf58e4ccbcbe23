import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.support.otlp import span, trace_request
from tests.support.warehouse import eventually


@contextmanager
def unfinished_upload(platform, caller):
    """Announces a body of the largest size, and never sends it."""
    with socket.create_connection(("127.0.0.1", urlsplit(platform.connection["url"]).port)) as connection:
        head = (
            f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {caller.key}\r\n"
            f"Content-Type: application/x-protobuf\r\nContent-Length: {platform.settings.max_request_bytes}\r\n\r\n"
        )
        connection.sendall(head.encode())
        yield


def test_a_project_that_fills_its_room_gets_503_until_there_is_room_again(platform, tenant):
    body = trace_request([span()])
    with unfinished_upload(platform, tenant):
        refused = eventually(lambda: [r for r in [tenant.post("/v1/traces", body)] if r.status_code != 200])[0]
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        platform.new_project().send(body)
    assert eventually(lambda: tenant.post("/v1/traces", body).status_code == 200)
