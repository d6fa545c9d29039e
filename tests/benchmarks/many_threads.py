"""A project with many threads. Each has made a model call, and a third of them wait for approval."""

import shutil
from contextlib import closing
from pathlib import Path
from time import time

from sqlalchemy import func, insert, select

from studio import Store, load
from studio.store.database import Database
from studio.store.tables import LEDGER, PAUSES, RECORDS, THREADS

FEW = 3
GRAPH = Path(__file__).parents[1] / "web/api/project/flows/review.graph.yaml"


def make_project(folder, count):
    """A few real runs, and copies of their rows that are spread over the last month."""
    (folder / ".studio").mkdir(parents=True)
    file = folder / ".studio/studio.db"
    with Store(file) as store:
        runner = load(shutil.copy(GRAPH, folder)).compile(checkpointer=store)
        for number in range(FEW):
            runner.invoke(thread_id=str(number))
            if number:
                runner.answer(str(number), "approve")
    with closing(Database(file)) as database, database.write() as connection:
        real = {
            table: connection.execute(select(table)).mappings().all()
            for table in (THREADS, RECORDS, PAUSES, LEDGER)
        }
        copies = {table: [] for table in real}
        for key in range(FEW + 1, count + 1):
            model, name = real[THREADS][key % FEW], f"copy {key}"
            moment = time() - (count - key) / count * 29 * 86400
            changes = {
                THREADS: (
                    "key",
                    model["key"],
                    {"key": key, "id": name, "created": moment, "updated": moment},
                ),
                RECORDS: ("thread", model["key"], {"thread": key}),
                PAUSES: ("thread", model["key"], {"thread": key, "id": name}),
                LEDGER: ("thread", model["id"], {"id": key, "thread": name, "time": moment}),
            }
            for table, (column, value, changed) in changes.items():
                copies[table] += [{**row, **changed} for row in real[table] if row[column] == value]
        for table, rows in copies.items():
            if rows:
                connection.execute(insert(table), rows)
        assert connection.scalar(select(func.count()).select_from(THREADS)) == count
    return folder
