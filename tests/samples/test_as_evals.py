"""A run of any sample becomes a case, which passes offline in a copy of the project."""

import re
import shutil
from pathlib import Path

import pytest

from studio import RunFailed, Store, evaluate, load
from studio.service.evals.adding import Adding
from studio.service.workspace.gallery import copy_sample, list_samples
from studio.service.workspace.project import Project
from studio.store.database import Database

INPUTS = {"invoices": {"scan": Path("invoices/documents/invoice-0412.pdf")}}


@pytest.mark.parametrize("name", [sample.name for sample in list_samples()])
def test_a_run_of_a_sample_becomes_a_test(name, tmp_path, monkeypatch):
    (folder := tmp_path.resolve() / "project").mkdir()
    monkeypatch.chdir(folder)
    project = Project(folder)
    graph = copy_sample(project, name)
    for file in folder.glob("*/*.eval.*"):
        file.unlink()
    with Store(folder / ".studio/studio.db") as store:
        runner = load(graph).compile(checkpointer=store)
        try:
            run = runner.invoke(INPUTS.get(name, {}), thread_id="t")
        except RunFailed:  # as "durable" does on purpose
            run = runner.invoke(thread_id="t")
        while run.pending:
            run = runner.answer("t", run.pending[0].choices[0], pause=run.pending[0].id)
    added = Adding(project, Database(None, folder), "t").add()
    assert (added.is_new, added.failing) == (True, []), added

    if name == "text_report":
        assert "holds this project's path" in added.notes[0]
    else:
        copy = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".studio"))
        monkeypatch.chdir(copy)
    result = evaluate(added.file, offline=True)
    assert (result.passed, result.reused) == (True, result.calls), [it.detail for it in result.cases]

    if result.calls:
        text = Path(graph).read_text(encoding="utf-8")
        edited = re.sub(r"""(instructions: *(?:[>|]-?\n +|["'])?)""", r"\1Rhyme. ", text)
        Path(graph).write_text(edited, encoding="utf-8")
        result = evaluate(added.file, offline=True)
        assert not result.passed and "+ Rhyme. " in result.cases[0].detail, result.cases[0].detail
