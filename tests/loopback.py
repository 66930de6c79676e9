"""A model provider on loopback, for the real SDKs to call."""

import json
import re
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    content: bytes
    method: str
    at: float = field(default_factory=time.monotonic)

    @property
    def body(self):
        return json.loads(self.content)

    @property
    def system(self):
        system = self.body.get("system") or self.body["messages"][0]["content"]
        return system if isinstance(system, str) else system[0]["text"]

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def is_retry(self):
        return "Your last reply was refused" in self.user

    @property
    def sample(self):
        """The prompt's own sample reply, which is always legal."""
        return re.search(r'^\{".*\}$', self.user.rpartition("YOUR REPLY")[2], re.MULTILINE)[0]

    def completion(self, text=None, stop=None, usage=True):
        text = self.sample if text is None else text
        if self.path.endswith("/messages"):
            body = {"content": [{"type": "text", "text": text}], "stop_reason": stop or "end_turn"}
            body["usage"] = {"input_tokens": 100, "output_tokens": 7} if usage else None
        else:
            message = {"role": "assistant", "content": text}
            body = {"id": "1", "object": "chat.completion", "created": 0}
            body["choices"] = [{"index": 0, "message": message, "finish_reason": stop or "stop"}]
            tokens = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
            body["usage"] = tokens if usage else None
        return Response(json.dumps({"model": "served", **body}).encode())


@dataclass
class Response:
    content: bytes = b"{}"
    status: int = 200
    headers: dict = field(default_factory=dict)
    trickle: float = 0  # seconds between bytes
    hang_up: bool = False  # halfway through the body


class Provider(ThreadingHTTPServer):
    """`respond` maps a Call to a Response. It also serves as a store for uploads."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.respond = [], Call.completion
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hang(self, call):
        self.closing.wait()
        return Response()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has given up closes its socket under us."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {key.lower(): value for key, value in self.headers.items()}
        call = Call(self.path, headers, content, self.command)
        self.server.calls.append(call)
        call.response = response = self.server.respond(call)
        response.headers.setdefault("X-Softmax-Llm-Call-Id", str(uuid.uuid4()))
        self.send_response(response.status)
        for key, value in {"Content-Type": "application/json", **response.headers}.items():
            self.send_header(key, value)
        self.send_header("Content-Length", str(len(response.content)))
        self.end_headers()
        body = response.content[: len(response.content) // 2 if response.hang_up else None]
        for piece in [body[i : i + 1] for i in range(len(body))] if response.trickle else [body]:
            self.wfile.write(piece)
            self.server.closing.wait(response.trickle)

    do_GET = do_PUT = do_POST

    def log_message(self, *_):
        pass
