"""Running an eval file to its end, for `evaluate` and for the command."""

from __future__ import annotations

import os
from decimal import Decimal
from importlib import import_module
from pathlib import Path

from studio.agents.loading import aload
from studio.engine.background import wait_for
from studio.errors import InputError
from studio.graph.python.references import relative_path
from studio.sdk.store import Store
from studio.service.dispatcher import Dispatcher
from studio.service.evals import reading
from studio.service.evals.experiments import Evals, OnProgress
from studio.service.evals.files.model import Eval
from studio.service.evals.files.reading import read_eval
from studio.service.evals.findings import Evaluation, Findings
from studio.service.evals.options import Options, experiment_called
from studio.service.evals.storing import unfinished
from studio.service.in_process import InProcess


def evaluate(
    path: str | os.PathLike[str],
    *,
    variant: str | None = None,
    against: int | str | None = None,
    fresh: bool = False,
    offline: bool = False,
    repeat: int = 1,
    budget: Decimal | float | str | None = None,
    concurrency: int = 4,
    store: Store | None = None,
) -> Evaluation:
    """Run an eval file as `studio eval` does, in this process. A missed minimum raises no error.

    The experiment is kept in `store`, which by default is the project's, the one that the editor shows.
    """
    options = Options.checked(variant, against, fresh, offline, repeat, budget, concurrency)
    if not isinstance(store, Store | None):
        raise InputError(f"The store is {store!r}. Give a Store, such as Store() or Store('runs.db').")
    eval = read_eval(Path(path).expanduser())
    trial = Trial(InProcess((store or Store())._open(eval.path)), eval, options)
    wait_for(trial.run())
    return trial.findings().evaluation()


class Trial:
    """An experiment that is about to run: a new one, or one with these options that was cut short."""

    def __init__(self, dispatcher: Dispatcher, eval: Eval, options: Options) -> None:
        self._dispatcher, self.eval, self.options = dispatcher, eval, options
        self.database = database = dispatcher.database
        self.experiment = unfinished(database, eval, options.variant, options.mode, options.repeat)
        self._against = None
        if options.against is not None:
            own = self.experiment and self.experiment.number
            known = reading.experiments(database, relative_path(eval.path, database.folder))
            self._against = experiment_called(options.against, eval, [it for it in known if it.number != own])

    async def run(self, on_progress: OnProgress | None = None) -> None:
        """Cancelling this interrupts the experiment, and the next trial goes on with it."""
        evals, options = Evals(self._dispatcher), self.options
        graphs = self.eval.bundle(options.variant).graphs
        if any(agent.tools for graph in graphs for agent in graph.agents.values()):
            await aload(import_module, "pydantic_ai")  # or it would count in the first cases' `seconds`
        if self.experiment is None:
            self.experiment = await evals.start(
                self.eval,
                variant=options.variant,
                mode=options.mode,
                repeat=options.repeat,
                budget=options.budget,
                concurrency=options.concurrency,
            )
        else:
            await evals.resume(
                self.experiment, budget=options.budget, concurrency=options.concurrency, eval=self.eval
            )
        await evals.wait(self.experiment, on_progress)

    def findings(self) -> Findings:
        assert self.experiment is not None
        now = reading.experiment(self.database, self.experiment.file, self.experiment.number)
        return Findings(self.database, now, self.eval, self._against)
