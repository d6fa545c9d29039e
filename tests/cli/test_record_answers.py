"""Answering an approval of a record at the terminal."""

import json
import sys

from tests.cli.commands import on_terminal, posix
from tests.records import INVOICES, invoice

# Spoils the date the first time. The second time it mends only what it had spoilt.
EDITOR = """
import pathlib, sys
file = pathlib.Path(sys.argv[1])
text = file.read_text()
file.write_text(text.replace("31/31/26", "2026-12-31").replace("2026-11-04", "31/31/26"))
"""


@posix
def test_a_record_is_readable_and_a_refused_edit_is_asked_again(studio, folder):
    (folder / "g.graph.yaml").write_text(INVOICES, encoding="utf-8")
    (folder / "editor.py").write_text(EDITOR, encoding="utf-8")
    given = json.dumps({"invoice": invoice()})
    editor = {"VISUAL": f"{sys.executable} editor.py"}
    with on_terminal("run", "g.graph.yaml", "--thread", "t", "--input", given, env=editor) as screen:
        for shown, typed in (
            ("Copy paper, 20 reams    90.0", "invoice.total=1,234"),
            ("Total must be a number", "invoice.totl=125"),
            ('Did you mean "total"', "invoice.total=125"),
            ("Edited: invoice", "invoice.number=0413"),
            ("Edited: invoice", "edit invoice"),
            ("Date must be a date", "edit invoice"),
            ("Edited: invoice", "approve"),
        ):
            screen.expect(shown)
            screen.expect("approve / reject > ")
            screen.type(typed)
        assert screen.exit_code() == 0
    state = studio("show", "t", "--json").json["state"]
    assert state["invoice"] == invoice(total=125, number="0413", date="2026-12-31")
