from textwrap import dedent

import pytest

from studio.errors import NotFound
from tests.service.working import at_work, holds


def test_a_follower_gets_every_record_once_from_its_place_and_hears_of_deletion(tmp_path):
    loop = """
        format: 1
        nodes:
          often: {kind: loop, times: 600}
          mark: {kind: set, values: {n: "1"}}
        edges: [{from: START, to: often}, {from: often, to: mark, route: body}]
    """
    (tmp_path / "loop.graph.yaml").write_text(dedent(loop), encoding="utf-8")

    async def scenario(studio):
        thread, seen = await studio.runs.start("loop.graph.yaml"), []
        with pytest.raises(NotFound):
            async for news in studio.feed.follow(thread, after=2):
                seen += [seq for seq, _ in news.records]
                if news.summary.status == "completed" and not news.behind:
                    assert seen == [seq for seq, _ in studio.threads.records(thread, after=2)]
                    await studio.runs.delete(thread)
        assert len(seen) > 1200

    at_work(tmp_path, scenario)


def test_a_failing_store_is_told_in_plain_words_and_the_feed_recovers(tmp_path):
    async def scenario(studio):
        troubles = []
        studio.feed.troubles.add(troubles.append)
        for old, new in (("studio_threads", "away"), ("away", "studio_threads")):
            known = len(troubles)
            with studio.database.write() as connection:
                connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")
            await holds(lambda known=known: len(troubles) > known)
        assert troubles[0].startswith("The database") and troubles[1] is None

    at_work(tmp_path, scenario)
