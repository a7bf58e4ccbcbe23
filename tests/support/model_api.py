"""OpenAI's and Anthropic's HTTP interfaces on loopback, with one answer in five chunks and known usage."""

import json
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CHUNKS = ["The ", "sky ", "is ", "deep ", "blue."]
OPENAI_USAGE = {
    "prompt_tokens": 1200,
    "completion_tokens": 340,
    "total_tokens": 1540,
    "prompt_tokens_details": {"cached_tokens": 1024},
    "completion_tokens_details": {"reasoning_tokens": 300},
}
ANTHROPIC_USAGE = {
    "input_tokens": 50,
    "output_tokens": 70,
    "cache_read_input_tokens": 2000,
    "cache_creation_input_tokens": 400,
    "cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 300},
}


def openai_answer(request):
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": request["model"]}
    if not request.get("stream"):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "".join(CHUNKS)}}
        return head | {"object": "chat.completion", "choices": [choice], "usage": OPENAI_USAGE}
    head["object"] = "chat.completion.chunk"
    events = [head | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]} for text in CHUNKS]
    events.append(head | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    if request.get("stream_options", {}).get("include_usage"):
        events.append(head | {"choices": [], "usage": OPENAI_USAGE})
    return [*(f"data: {json.dumps(event)}\n\n" for event in events), "data: [DONE]\n\n"]


def anthropic_answer(request):
    head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": request["model"]}
    if not request.get("stream"):
        content = [{"type": "text", "text": "".join(CHUNKS)}]
        return head | {"content": content, "stop_reason": "end_turn", "usage": ANTHROPIC_USAGE}
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": ANTHROPIC_USAGE | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": t}} for t in CHUNKS),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 70}},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = anthropic_answer(request) if self.path.endswith("/messages") else openai_answer(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            for piece in answer if request.get("stream") else [json.dumps(answer)]:
                self.wfile.write(piece.encode())
                if CHUNKS[0] in piece and "X-Stall" in self.headers:
                    time.sleep(30)

    def log_message(self, *_):
        pass


class ModelApi(ThreadingHTTPServer):
    """A request with the header X-Stall gets its first chunk and then silence."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "test",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "test",
        }
