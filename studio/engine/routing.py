"""Where a branch goes from a node: which edges it follows, and whether each stays, returns or breaks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from studio.engine.command import Command
from studio.engine.plan import CompiledNode
from studio.engine.porting import refuse_objects
from studio.engine.progress import Scope
from studio.engine.records import ENDED, ENTER, JUMP, Move
from studio.engine.values import State
from studio.errors import StudioError, did_you_mean
from studio.graph.fields import END, FINISH, START, as_name
from studio.graph.kinds import DEFAULT_ROUTE, FinishNode
from studio.graph.model import Edge
from studio.graph.structure import is_route

_END = (Move(END, ENDED),)
_OTHER_SPELLING = {END: "__end__", "__end__": END, START: "__start__", "__start__": START}
_REMEMBERED = 256  # a default route takes any number of different values


class RouteError(StudioError):
    """A node picked a route, or jumped to a node, that it cannot take."""


def first_moves(edges: Iterable[Edge]) -> tuple[Move, ...]:
    return _unscoped(edge for edge in edges if edge.source == START)


def _unscoped(edges: Iterable[Edge]) -> tuple[Move, ...]:
    """The moves along the plain edges, where there is nothing to return to or break out of."""
    moves = {}
    for edge in edges:
        if edge.route is None and edge.kind == "plain":
            moves[edge.target] = Move(
                edge.target, ENDED if edge.target in (END, FINISH) else ENTER, 0, None, "plain"
            )
    return tuple(moves.values()) or _END


def route_names(value: object) -> tuple[str, ...]:
    if type(value) is str:
        return (value,)
    if type(value) is bool:
        return ("true",) if value else ("false",)
    refuse_objects(value)
    values = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return tuple("null" if item is None else str(as_name(item)) for item in values)


def route_edges(compiled: CompiledNode, route: str) -> list[Edge]:
    routed = [edge for edge in compiled.edges if is_route(edge)]
    for name in (route, _OTHER_SPELLING.get(route), DEFAULT_ROUTE):
        if edges := [edge for edge in routed if edge.route == name]:
            return edges
    return []


def choice_edges(compiled: CompiledNode, choice: str) -> list[Edge]:
    """The edges for an approval's choice. Those without a route belong to its first choice."""
    is_first = choice == (compiled.spec.routes() or ("",))[0]
    own = [
        e
        for e in compiled.edges
        if e.kind == "plain" and (e.route == choice or (is_first and e.route is None))
    ]
    return own or route_edges(compiled, choice)


def control_routes(compiled: CompiledNode, state: State) -> tuple[str, ...]:
    """The routes that a decision, a switch or a parallel node picks."""
    kind = compiled.spec.kind
    if kind == "decision":
        return ("true",) if compiled.expressions["condition"](state) else ("false",)
    if kind == "switch":
        return route_names(compiled.expressions["value"](state))
    return ("branch",) if kind == "parallel" else ()


def picked(compiled: CompiledNode, scope: Scope, value: object) -> tuple[Move, ...]:
    """The moves for the value that a router returned."""
    if scope.frame is None and (type(value) is str or type(value) is bool):
        if (moves := compiled.known_moves.get(value)) is None:
            moves = _remember(compiled, value, onward(compiled, scope, route_names(value)))
        return moves
    if isinstance(value, Command):
        return jumps(compiled, scope, value.targets() or ())
    return onward(compiled, scope, route_names(value))


def onward(
    compiled: CompiledNode,
    scope: Scope,
    routes: tuple[str, ...] = (),
    *,
    plain: bool = True,
    opening: str | None = None,
) -> tuple[Move, ...]:
    """The moves along the picked routes and the plain edges. `opening` is the kind of a frame they enter."""
    memo = (routes, plain, opening, scope.frame and scope.frame.node)
    if (moves := compiled.known_moves.get(memo)) is not None:
        return moves
    if plain and not routes and scope.frame is None:
        return _remember(compiled, memo, _unscoped(compiled.edges))
    taken: set[int] = set()
    for route in routes:
        edges = route_edges(compiled, route)
        if not edges and compiled.spec.routes() is None:
            raise RouteError(_no_route(compiled, route))
        taken.update(map(id, edges))
    chosen = [
        e for e in compiled.edges if id(e) in taken or (plain and e.kind == "plain" and e.route is None)
    ]
    moves = along(compiled, scope, chosen, opening)
    return moves if any(move.up for move in moves) else _remember(compiled, memo, moves)


def _remember(compiled: CompiledNode, key: object, moves: tuple[Move, ...]) -> tuple[Move, ...]:
    """Cache a node's moves from its second time on: in a large graph, most nodes run only once."""
    if compiled.has_routed and len(compiled.known_moves) < _REMEMBERED:
        compiled.known_moves = {**compiled.known_moves, key: moves}
    compiled.has_routed = True
    return moves


def _no_route(compiled: CompiledNode, route: str) -> str:
    routes = list(dict.fromkeys(edge.route for edge in compiled.edges if edge.route is not None))
    known = ", ".join(f'"{name}"' for name in routes) or "none"
    advice = did_you_mean(route, routes) or ' Add an edge for it, or one with the route "default".'
    return (
        f'Node "{compiled.name}" picked the route "{route}", which has no edge. Its routes: {known}.{advice}'
    )


def along(
    compiled: CompiledNode, scope: Scope, edges: Sequence[Edge], opening: str | None = None
) -> tuple[Move, ...]:
    moves: dict[str, Move] = {}
    for edge in edges:
        if edge.target not in moves:
            stage, up = _landing(compiled, scope, edge.target, True, opening)
            moves[edge.target] = Move(edge.target, stage, up, edge.route, edge.kind)
    return tuple(moves.values()) or _END


def jumps(compiled: CompiledNode, scope: Scope, targets: Sequence[object]) -> tuple[Move, ...]:
    """The moves for a `goto`. A jump to where one of the node's edges leads counts as that edge."""
    nodes = compiled.plan.nodes
    for target in targets:
        if not isinstance(target, str) or (target not in nodes and target not in (END, FINISH)):
            advice = did_you_mean(str(target), nodes) or " Name a node, END or FINISH."
            raise RouteError(f'Node "{compiled.name}" jumped to "{target}", which is not a node.{advice}')
    jumping = {edge.target for edge in compiled.edges if edge.kind == "jump"}
    declared = [
        e for e in compiled.edges if e.target in targets and (e.kind == "jump" or e.target not in jumping)
    ]
    moves = {move.to: move for move in along(compiled, scope, declared)} if declared else {}
    for name in map(str, targets):
        if name not in moves:
            moves[name] = Move(name, *_landing(compiled, scope, name, False, None), None, "jump")
    return tuple(moves.values()) or _END


def _enclosing(compiled: CompiledNode, scope: Scope, opening: str | None) -> Iterator[tuple[str, str]]:
    if opening:
        yield compiled.name, opening
    while (frame := scope.frame) and frame.kind != "subgraph":
        yield frame.node, frame.kind
        scope = frame.scope


def _landing(
    compiled: CompiledNode, scope: Scope, target: str, declared: bool, opening: str | None
) -> tuple[str, int]:
    if target in (END, FINISH):
        return ENDED, 0
    structure, source = compiled.plan.structure, compiled.name
    up, host = 0, None
    for control, kind in _enclosing(compiled, scope, opening):
        if target == control and kind in ("loop", "map"):
            return ENDED, up
        inside = structure.inside.get(control, frozenset())
        # A node that only undeclared jumps lead to belongs to whatever scope jumps to it.
        adopted = target not in structure.reachable and not (
            declared and (source == control or source in inside)
        )
        if target in inside or adopted:
            host = control
            break
        if kind == "map" and not (declared and isinstance(compiled.plan.nodes[target].spec, FinishNode)):
            raise RouteError(
                f'Node "{source}" cannot go to "{target}", outside the body of the map "{control}". '
                "End the item's branch, and go on from the map's own edge."
            )
        up += 1
    if declared:
        return ENTER, up
    if (owner := structure.owner[target]) not in (None, host):
        raise RouteError(
            f'Node "{source}" cannot jump to "{target}", inside "{owner}". Jump to "{owner}" itself.'
        )
    return JUMP, up
