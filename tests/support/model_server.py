"""A scripted model on loopback that speaks OpenAI's chat protocol, for LiteLLM to call.

with model_server(lambda call: verdict("unsupported" if "moon" in call.answer else "supported")) as server:
    judge = Judge("faithfulness", "openai/judge-1", endpoint=server.endpoint)
"""

import html
import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from spanloom_evaluation.judges import Endpoint


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def answer(self):
        return self.part("answer")

    def part(self, tag):
        """Such as "question", or "first_answer" and "second_answer" of a comparison."""
        found = re.search(f"<{tag}>\n(.*?)\n</{tag}>", self.prompt, re.DOTALL)
        return html.unescape(found[1]) if found else ""


@dataclass
class Response:
    """What a script returns when the text of a reply is not enough. With another status, `text` is the error."""

    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    finish_reason: str = "stop"
    tokens: tuple | None = (100, 20)

    def body(self, model):
        if self.status != 200:
            return {"error": {"message": self.text, "type": "error"}}
        choice = {"index": 0, "message": {"role": "assistant", "content": self.text}}
        body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model}
        if self.tokens:
            counts = (*self.tokens, sum(self.tokens))
            body["usage"] = dict(zip(("prompt_tokens", "completion_tokens", "total_tokens"), counts, strict=True))
        return body | {"choices": [choice | {"finish_reason": self.finish_reason}]}


def verdict(label, rationale="As the rubric says."):
    return json.dumps({"rationale": rationale, "label": label})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, json.loads(self.rfile.read(int(headers["content-length"]))))
        self.server.calls.append(call)
        response = self.server.script(call)
        response = Response(response) if isinstance(response, str) else response
        body = json.dumps(response.body(call.body["model"])).encode()
        with suppress(ConnectionError):  # the caller may have timed out
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(body)}.items():
                self.send_header(name, value)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def model_server(script=lambda call: verdict("supported")):
    """`script(call)` returns a reply's text or a Response, and can be replaced. `calls` lists what was asked."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.script, server.url = [], script, f"http://127.0.0.1:{server.server_port}/v1"
        server.endpoint = Endpoint(api_base=server.url)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
