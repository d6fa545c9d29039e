"""A model on loopback, in a process of its own. It is bare asyncio, to leave the cores to the contenders.

The prompt `SECONDS TAG` gets the reply `TIME TAG` after that many seconds. `TIME` is when it was asked.
"""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from time import time

from tests.agents.dialects import Turn, chat_completions
from tests.benchmarks.serving.wire import allow_open_files, message, read_message


@contextmanager
def running_model():
    """Gives the model's address."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
        finally:
            process.kill()


def variables_for(address):
    return {"OPENAI_BASE_URL": address, "OPENAI_API_KEY": "key-for-benchmarks"}


def time_asked(reply, tag):
    """When the model was asked, or `None` if this is not its reply to the prompt with that tag."""
    asked, _, echoed = str(reply).partition(" ")
    return float(asked) if echoed == str(tag) else None


class _Whole(Turn):
    @property
    def pieces(self):
        return [self.text]


def _reply(request, text):
    if request.get("stream"):
        body, end = chat_completions(_Whole(text), request["model"], 1)
        return "text/event-stream", "".join(body + end)
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": request.get("model")}
    return "application/json", json.dumps({**head, "choices": [choice], "usage": usage})


async def _converse(reader, writer):
    with suppress(ConnectionError, asyncio.IncompleteReadError):
        while True:
            request = json.loads((await read_message(reader))[1])
            asked = time()
            seconds, tag = request["messages"][-1]["content"].split()
            await asyncio.sleep(float(seconds))
            content_type, body = _reply(request, f"{asked} {tag}")
            writer.write(message("HTTP/1.1 200 OK", {"Content-Type": content_type}, body))
    writer.close()


async def _serve():
    server = await asyncio.start_server(_converse, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    allow_open_files(4096)
    asyncio.run(_serve())
