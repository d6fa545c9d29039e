"""Edits: small operations, each a pure function from a graph to a changed copy.

Whatever an edit does not change is the same object afterwards, so a diff by identity finds what it did.
`fields` are keyed as in a file, and `None` puts one back to its default.
"""

from studio.graph.edits.base import Batch, Edit
from studio.graph.edits.edges import Connect, InsertOnEdge, Reconnect, why_not_connect
from studio.graph.edits.nodes import AddNode, MoveNodes, Remove, SetLayout, UpdateNode
from studio.graph.edits.notes import RemoveNotes, SetNote
from studio.graph.edits.renames import RenameAgent, RenameChannel, RenameGroup, RenameNode, RenameTrigger
from studio.graph.edits.settings import (
    RemoveAgent,
    RemoveChannel,
    RemoveGroup,
    SetAgent,
    SetChannel,
    SetGroup,
    SetInterrupt,
    UpdateGraph,
)
from studio.graph.edits.triggers import RemoveTrigger, SetTrigger
from studio.graph.names import free_name

__all__ = [
    "AddNode",
    "Batch",
    "Connect",
    "Edit",
    "InsertOnEdge",
    "MoveNodes",
    "Reconnect",
    "Remove",
    "RemoveAgent",
    "RemoveChannel",
    "RemoveGroup",
    "RemoveNotes",
    "RemoveTrigger",
    "RenameAgent",
    "RenameChannel",
    "RenameGroup",
    "RenameNode",
    "RenameTrigger",
    "SetAgent",
    "SetChannel",
    "SetGroup",
    "SetInterrupt",
    "SetLayout",
    "SetNote",
    "SetTrigger",
    "UpdateGraph",
    "UpdateNode",
    "free_name",
    "why_not_connect",
]
