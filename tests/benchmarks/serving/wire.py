"""Just enough HTTP for the load and the model. A full client would take a core from the server under test."""

import asyncio
import json
import re
from contextlib import closing, suppress


def message(first_line, headers, body):
    content = body.encode()
    lines = [f"{name}: {value}" for name, value in {**headers, "Content-Length": len(content)}.items()]
    return "\r\n".join([first_line, *lines, "", ""]).encode() + content


async def read_message(reader):
    """The head and the body of the next request or response."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
    if length := re.search(r"(?im)^content-length: *(\d+)", head):
        return head, await reader.readexactly(int(length[1]))
    body = b""
    while size := int(await reader.readline(), 16):
        body += (await reader.readexactly(size + 2))[:-2]
    return head, body


async def post(port, path, headers, body):
    """Send JSON over a new connection, and return the JSON of the response."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    with closing(writer):
        headers = {"Host": f"127.0.0.1:{port}", "Content-Type": "application/json", **headers}
        writer.write(message(f"POST {path} HTTP/1.1", headers, json.dumps(body)))
        head, content = await read_message(reader)
    if head.split()[1] != "200":
        raise ConnectionError(f"{head.splitlines()[0]}: {content[:300]}")
    return json.loads(content)


def allow_open_files(count):
    """As `ulimit -n` does, where the system has such a limit."""
    with suppress(ImportError):
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if most < 0 else min(count, most), most))
