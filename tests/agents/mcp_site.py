"""A small MCP server that starts at once. As a script it speaks on stdio; `McpSite` speaks HTTP."""

import json
import os
import signal
import sys
import time

TOOLS = ("count", "give", "die", "hang")
counted = []


def answer(request):
    """The reply to a request. `count` gives the process's id and how often it was called."""
    parameters = request.get("params", {})
    match request["method"], parameters.get("name"):
        case "initialize", _:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "small", "version": "1"}}
            reply = {"result": {"protocolVersion": parameters["protocolVersion"], **about}}
        case "tools/list", _:
            reply = {"result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in TOOLS]}}
        case "tools/call", "count":
            counted.append(1)
            reply = {"result": {"content": [{"type": "text", "text": f"{os.getpid()} {len(counted)}"}]}}
        case "tools/call", "give":
            reply = {"result": parameters["arguments"]}
        case "tools/call", "die":
            print("Out of memory", file=sys.stderr, flush=True)
            os._exit(3)
        case "tools/call", "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with open("hung", "w") as file:
                file.write(str(os.getpid()))
            time.sleep(600)
        case _:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
    return {"jsonrpc": "2.0", "id": request["id"], **reply}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps(answer(request)), flush=True)
    sys.exit()

from tests.agents.loopback import LocalServer, QuietHandler  # noqa: E402


class McpSite(LocalServer):
    def __init__(self, refuse=lambda method, key: None):
        """`refuse` gives the status with which a request is refused, if it is."""
        super().__init__(_Handler)
        self.refuse, self.keys = refuse, set()


class _Handler(QuietHandler):
    def do_POST(self):
        request, key = self.read_json(), self.headers["Authorization"]
        self.server.keys.add(key)
        if status := self.server.refuse(request["method"], key):
            self.send_whole(status, f"No entry for {key}".encode(), "text/plain")
        else:
            self.send_whole(*((200, answer(request)) if "id" in request else (202, b"")))
