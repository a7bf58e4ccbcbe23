"""A small OpenID Connect provider on loopback. It signs in whoever `claims` describes, without asking."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "spanloom", "test-client-secret"


def new_signing_key():
    return rsa.generate_private_key(65537, 2048)


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"oidc_issuer": self.issuer, "oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}
        self.key = new_signing_key()
        self.claims = {}
        self.grants = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def id_token(self, *, key=None, algorithm="RS256", **claims):
        """A claim of None is left out."""
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": CLIENT_ID, "sub": "1", "iat": now, "exp": now + 300, "email_verified": True}
        payload = {name: value for name, value in (usual | claims).items() if value is not None}
        return jwt.encode(payload, None if algorithm == "none" else key or self.key, algorithm, {"kid": "first"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/.well-known/openid-configuration":
            endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            self.answer({"issuer": provider.issuer} | {name: provider.issuer + at for name, at in endpoints.items()})
        elif url.path == "/keys":
            public = jwt.algorithms.RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True)
            self.answer({"keys": [public | {"kid": "first"}]})
        elif url.path == "/authorize":
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex(8)
            provider.grants[code] = asked
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self.answer({}, 302, back)
        else:
            self.answer({}, 404)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.grants.pop(form["code"])
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        client = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if (challenge.decode(), client) != (asked["code_challenge"], self.headers["Authorization"]):
            self.answer({"error": "invalid_grant"}, 400)
        else:
            id_token = self.server.id_token(nonce=asked["nonce"], **self.server.claims)
            self.answer({"access_token": "unused", "token_type": "Bearer", "id_token": id_token})

    def answer(self, body, status=200, location=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
