"""`studio token`."""

import json
import shlex
from contextlib import closing

import pytest

from studio.store import by_graph
from studio.store.database import Database


def listed(studio):
    return {token.pop("name"): token for token in json.loads(studio("token", "list", "--json").out)}


def test_a_secret_is_shown_once_and_never_stored(studio, folder):
    line = "token add shop --can run --can view,answer --graph ./chain.graph.yaml --json"
    secret = json.loads(studio(*line.split()).out)["token"]

    shop = listed(studio)["shop"]
    assert (shop["can"], shop["graphs"]) == (["view", "answer", "run"], ["chain.graph.yaml"])
    assert not any(secret.encode() in file.read_bytes() for file in folder.glob(".studio/studio.db*"))
    assert secret not in studio("token", "list").out + studio("token", "revoke", secret).err
    assert studio("token", "revoke", "shop").code == 0
    assert listed(studio) == {}


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("add ada --can view", "Revoke it first"),
        ("add bob", "--can"),
        ("add bob --can anser", 'Did you mean "answer"'),
        ("add '' --can run", "name"),
        ("add bob --can run --graph chian.graph.yaml", "chain.graph.yaml"),
        ("add bob --can edit --graph chain.graph.yaml", "run code"),
        ("revoke adda", 'Did you mean "ada"'),
    ],
)
def test_a_mistake_changes_nothing_and_says_what_to_do(studio, line, advice):
    studio("token", "add", "ada", "--can", "run")
    before = listed(studio)

    outcome = studio("token", *shlex.split(line))

    assert (outcome.code, outcome.out, listed(studio)) == (2, "", before)
    assert advice in outcome.err


def test_a_token_follows_its_graph_to_another_path(studio, folder):
    studio("token", "add", "ada", "--can", "run", "--graph", "chain.graph.yaml")

    with closing(Database(None, folder)) as database:
        by_graph.move(database, "chain.graph.yaml", "renamed.graph.yaml")

    assert listed(studio)["ada"]["graphs"] == ["renamed.graph.yaml"]
