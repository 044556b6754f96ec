import json
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

from tooli.cli.app import app
from tooli.testing import TooliTestClient

TOOLI = [sys.executable, "-c", "from tooli.cli.app import app; app()"]
TEXT = {"type": "string"}
PROTOCOLS = {"python_function": "function_call", "http": "http", "cli": "cli"}


def tooli(*args, **options):
    return TooliTestClient(app).invoke(args, **options)


def definition(name="demo", endpoint=None, params=None, required=(), **sections):
    """A valid file. A further section is merged into the one of its name."""
    endpoint = endpoint or function(name)
    data = {
        "aitool_version": "1.0.0",
        "manifest": {"id": f"com.example.{name}", "name": name, "version": "1.0.0", "category": "other"},
        "capabilities": {"primary_function": name},
        "execution": {
            "protocol": PROTOCOLS[endpoint["type"]],
            "endpoint": endpoint,
            "parameters": {"type": "object", "properties": params or {}, "required": list(required)},
            "returns": {},
        },
        "usage_guidance": {"when_to_use": [{"trigger": "It is called for"}]},
    }
    return data | {key: data[key] | value if key in data else value for key, value in sections.items()}


def function(name):
    return {"type": "python_function", "module": "tools", "function": name}


def web(url, method="GET", **more):
    return {"type": "http", "method": method, "url": url, **more}


def program(code, *args, **more):
    return {"type": "cli", "command": sys.executable, "args": ["-S", "-c", code, *args], **more}


def handler(error_type, strategy, error_code=None, **recovery):
    code = {"error_code": error_code} if error_code else {}
    return {"error_type": error_type, **code, "recovery": {"strategy": strategy, **recovery}}


def save(data, folder="."):
    file = Path(folder, f"{data['manifest']['name']}.aitool.json")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(data, indent=2), encoding="utf-8")
    return file


class Server:
    """A loopback server that records requests. Each takes the next of `replies`, or else gets `{}`."""

    def __init__(self):
        self.requests, self.replies = [], []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                outer.requests.append(
                    SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
                )
                status, content, headers = outer.replies.pop(0) if outer.replies else (200, b"{}", {})
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                with suppress(OSError):
                    for chunk in [content] if isinstance(content, bytes) else content:
                        self.wfile.write(chunk)

            do_GET = do_POST = do_PUT = do_DELETE = respond

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def reply(self, status=200, content=b"{}", **headers):
        self.replies.append((status, content, {key.replace("_", "-"): each for key, each in headers.items()}))

    def close(self):
        self._server.shutdown()
        self._server.server_close()
