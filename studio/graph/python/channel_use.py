"""Which channels and agents a function or a tool uses, as far as its source shows. Nothing is imported."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from studio.errors import StudioError
from studio.graph.fence import Fence
from studio.graph.python.source import find_definition, split_reference

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_COMMANDS = ("Command", "make_command")


@dataclass
class ChannelUse:
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    is_whole: bool = True
    """False if there may be more, as when the state is handed on or a key is computed."""
    agents: list[str] = field(default_factory=list)
    may_ask_others: bool = False
    """Whether it may ask more agents than those, as when `ctx` is handed on."""
    reads_folder: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.reads, *self.writes]))

    def add(self, other: ChannelUse) -> None:
        self.reads += other.reads
        self.writes += other.writes
        self.is_whole &= other.is_whole
        self.agents += other.agents
        self.may_ask_others |= other.may_ask_others
        self.reads_folder |= other.reads_folder


def use_by_function(ref: str, folder: Path, fence: Fence, *, writes: bool) -> ChannelUse:
    """For a function of the state. With `writes` it is a node's, which gets `ctx` and returns an update."""
    reader = _Reader(ref, folder, fence)
    function = reader.function(ref.rpartition(":")[2])
    if function:
        reader.follow_state(function, 0)
    if function and writes:
        reader.follow_returns(function)
    if writes:
        reader.follow_context(function, 1)
    return reader.use


def use_by_tool(ref: str, folder: Path, fence: Fence) -> ChannelUse:
    """A tool reaches the state and the agents only through a parameter named `ctx`."""
    reader = _Reader(ref, folder, fence)
    reader.follow_context(reader.function(ref.rpartition(":")[2]), "ctx")
    return reader.use


class _Reader:
    def __init__(self, ref: str, folder: Path, fence: Fence) -> None:
        self.use = ChannelUse()
        self._ref, self._folder, self._fence = ref, folder, fence
        self._followed: set[tuple[str, object]] = set()

    def function(self, name: str) -> _Def | None:
        """A function of the same file. Anything else is beyond what can be told."""
        found = None
        with suppress(StudioError):
            found = find_definition(f"{split_reference(self._ref)[0]}:{name}", self._folder, self._fence)
        self.use.is_whole &= isinstance(found, _Def) and not found.decorator_list
        return found if isinstance(found, _Def) else None

    def follow_state(self, function: _Def, place: int) -> None:
        parameters = [*function.args.posonlyargs, *function.args.args]
        if place >= len(parameters):
            self.use.is_whole = False
        elif self._is_new(function.name, place):
            parents = _parents(function)
            for name in _mentions(function, parameters[place].arg):
                self._read(name, parents[name], parents.get(parents[name]))

    def follow_context(self, function: _Def | None, parameter: int | str) -> None:
        """`parameter` is the place or the name of the one that gets `ctx`."""
        if function is None:
            self.use.may_ask_others = True
            return
        given = function.args
        names = [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
        name = parameter if isinstance(parameter, str) else dict(enumerate(names)).get(parameter)
        if name not in names or not self._is_new(function.name, ("ctx", name)):
            return
        parents = _parents(function)
        for mention in _mentions(function, name):
            parent = parents[mention]
            match parent, parents.get(parent):
                case ast.Attribute(attr="state") as state, ast.AST() as above:
                    self._read(state, above, parents.get(above))
                case ast.Attribute(attr="agents"), ast.Subscript(slice=ast.Constant(str(agent))):
                    self.use.agents.append(agent)
                case ast.Attribute(attr=attribute), _:
                    self.use.reads += ["error"] if attribute == "error" else []
                    self.use.may_ask_others |= attribute == "agents"
                    self.use.reads_folder |= attribute == "folder"
                case ast.Call(func=ast.Name(called), args=arguments), _ if mention in arguments:
                    self.follow_context(self.function(called), arguments.index(mention))
                case _:
                    self.use.is_whole, self.use.may_ask_others = False, True

    def follow_returns(self, function: _Def) -> None:
        if self._is_new(function.name, None):
            for value in _returned(function):
                self._update(value, function)

    def _is_new(self, function: str, part: object) -> bool:
        is_new = (function, part) not in self._followed
        self._followed.add((function, part))
        return is_new

    def _read(self, state: ast.expr, parent: ast.AST, above: ast.AST | None) -> None:
        match parent, above:
            case ast.Subscript(slice=ast.Constant(str(key))), _:
                self.use.reads.append(key)
            case ast.Attribute(attr="get"), ast.Call(args=[ast.Constant(str(key)), *_]):
                self.use.reads.append(key)
            case ast.Attribute(attr=key), _ if not hasattr(dict, key):
                self.use.reads.append(key)
            case ast.Compare(left=ast.Constant(str(key)), ops=[ast.In() | ast.NotIn()]), _:
                self.use.reads.append(key)
            case ast.Call(func=ast.Name(called), args=arguments), _ if state in arguments:
                if helper := self.function(called):
                    self.follow_state(helper, arguments.index(state))
            case _:
                self.use.is_whole = False

    def _update(self, value: ast.expr | None, within: _Def) -> None:
        match value:
            case None | ast.Constant(None):
                pass
            case ast.Dict(keys=keys):
                for key in keys:
                    self._write(key)
            case ast.IfExp(body=first, orelse=second) | ast.BinOp(first, ast.BitOr(), second):
                self._update(first, within)
                self._update(second, within)
            case ast.Call(func=ast.Name("dict"), args=[], keywords=keywords):
                for keyword in keywords:
                    self._write(ast.Constant(keyword.arg))
            case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) as call if name in _COMMANDS:
                for update in (*call.args[1:], *(each.value for each in call.keywords if each.arg != "goto")):
                    self._update(update, within)
            case ast.Call(func=ast.Name(name)) | ast.Await(ast.Call(func=ast.Name(name))):
                if helper := self.function(name):
                    self.follow_returns(helper)
            case ast.Name(name):
                self._variable(name, within)
            case _:
                self.use.is_whole = False

    def _variable(self, name: str, within: _Def) -> None:
        """An update that is built up under a name."""
        if not self._is_new(within.name, name):
            return
        parents, is_assigned = _parents(within), False
        for mention in _mentions(within, name):
            match parents[mention]:
                case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if target is mention:
                    is_assigned = True
                    self._update(value, within)
                case ast.Subscript(slice=key):
                    self._write(key)
                case ast.Return() | ast.keyword(arg="update"):
                    pass
                case _:
                    self.use.is_whole = False
        self.use.is_whole &= is_assigned

    def _write(self, key: ast.expr | None) -> None:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            self.use.writes.append(key.value)
        else:
            self.use.is_whole = False


def _parents(function: _Def) -> dict[ast.AST, ast.AST]:
    return {child: parent for parent in ast.walk(function) for child in ast.iter_child_nodes(parent)}


def _mentions(function: _Def, name: str) -> list[ast.Name]:
    return [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name]


def _returned(function: _Def) -> list[ast.expr | None]:
    """The values of the function's own `return`s, without those of functions within it."""
    values, pending = [], list[ast.AST](function.body)
    for node in pending:
        if isinstance(node, ast.Return):
            values.append(node.value)
        elif not isinstance(node, _Def | ast.ClassDef | ast.expr):
            pending += ast.iter_child_nodes(node)
    return values
