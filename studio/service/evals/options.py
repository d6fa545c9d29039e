"""What the command and `evaluate` are asked to do, checked before anything is paid for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from studio.errors import InputError, NotFound, did_you_mean
from studio.runtime.inputs import dollars
from studio.service.batch.stored import MAX_CONCURRENCY
from studio.service.evals.files.model import Eval
from studio.service.evals.results import Experiment, Mode


@dataclass(frozen=True)
class Options:
    variant: str | None = None
    against: str | None = None
    mode: Mode = "reuse"
    repeat: int = 1
    budget: Decimal | None = None
    concurrency: int = 4

    @classmethod
    def checked(
        cls,
        variant: str | None,
        against: int | str | None,
        fresh: bool,
        offline: bool,
        repeat: int,
        budget: object,
        concurrency: int,
    ) -> Options:
        if fresh and offline:
            raise InputError("A fresh experiment makes every call, and an offline one none. Leave one out.")
        if type(concurrency) is not int or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InputError(f"concurrency must be a whole number from 1 to {MAX_CONCURRENCY}.")
        if not isinstance(against, int | str | None):
            raise InputError("against takes an experiment's number, as in result.experiment, or a name.")
        mode: Mode = "fresh" if fresh else "offline" if offline else "reuse"
        limit = None if budget is None else dollars(budget)
        return cls(variant, None if against is None else str(against), mode, repeat, limit, concurrency)


def experiment_called(name: str, eval: Eval, earlier: Sequence[Experiment]) -> Experiment:
    """The one of `earlier`, which has the newest first, that `--against` names."""
    file = eval.path.name
    if name.removeprefix("#").isdecimal():
        found = next((each for each in earlier if str(each.number) == name.lstrip("#0")), None)
        if found is None:
            latest = f"The latest is {earlier[0].number}." if earlier else "This store has none yet."
            raise NotFound(f"{file} has no experiment {name} to compare with. {latest}")
        if not found.scored:
            raise InputError(f"Experiment {found.number} scored no case, so there is nothing to compare.")
        return found
    finished = [each for each in earlier if each.is_baseline]
    variants = {*eval.variants, *(each.variant for each in earlier if each.variant)}
    if name in variants:
        fitting = [each for each in finished if each.variant == name]
        lack = f'The variant "{name}" has no experiment that finished. Run it first.'
    elif name == "base":
        fitting = [each for each in finished if each.variant is None]
        lack = f"{file} has no finished experiment without a variant. Run that first."
    elif name == "last":
        fitting, lack = finished, f"{file} has no earlier experiment that finished. Run one first."
    else:
        hint = did_you_mean(name, [*variants, "last", "base"])
        raise NotFound(f'"{name}" is not an experiment\'s number, a variant, "base" or "last".{hint}')
    if not fitting:
        raise NotFound(lack)
    return fitting[0]
