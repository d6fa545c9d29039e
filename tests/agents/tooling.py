"""What the tests of tools share."""


def tool_results(run):
    return [message["content"] for message in run.state["messages"] if message["role"] == "tool"]


STEPS = """
from pathlib import Path
from typing import Annotated

from pydantic import Field

def refund(order: int, amount: Annotated[float, Field(gt=0)], note: str = ""):
    '''Refund an order.

    Args:
        amount: In dollars.
    '''
    Path(__file__).with_name(f"{order}.paid").write_text(f"{amount} {note!r}")
"""

REFUNDS = """
state:
  customer: {type: string, default: Ada Lovelace}
  result: {type: string}
agents:
  clerk:
    model: scripted
    tools:
      - {call: "refunds.py:refund", approval: {when: amount > 50, show: [customer], edit: [amount, note]}}
    replies:
      - tool_calls:
          - {name: refund, arguments: {order: 1, amount: 20}}
          - {name: refund, arguments: {order: 2, amount: 80}}
          - {name: refund, arguments: {order: 3, amount: 900}}
      - Done.
nodes:
  help: {kind: llm, agent: clerk, prompt: Help., into: result}
edges: [{from: START, to: help}]
"""


def refunds_in(folder):
    return {int(file.stem): file.read_text(encoding="utf-8") for file in folder.glob("*.paid")}
