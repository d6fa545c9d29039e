import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import studio
from studio.graph.expressions.compiler import compile_expression
from studio.graph.python.source import functions_in, parse_python


@pytest.fixture
def other_parses():
    """Three parses start during another one, as a thread's may when a collection lets it run."""
    started = []

    def parse_too(phase, info):
        if len(started) < 3 and sys._getframe(1).f_code is ast.parse.__code__:
            started.append(ast.parse("other"))

    thresholds = gc.get_threshold()
    gc.callbacks.append(parse_too)
    gc.set_threshold(100)
    yield started
    gc.set_threshold(*thresholds)
    gc.callbacks.remove(parse_too)


def test_a_python_file_is_read_though_something_else_parses_meanwhile(tmp_path, other_parses):
    names = [f"step_{n}" for n in range(100)]
    (tmp_path / "steps.py").write_text("".join(f"def {name}(state): ...\n" for name in names))

    assert [function.name for function in functions_in(tmp_path / "steps.py")] == names
    assert other_parses


def test_an_expression_compiles_though_something_else_parses_meanwhile(other_parses):
    numbers = list(range(300))

    assert compile_expression(str(numbers))({}) == numbers
    assert other_parses


def test_a_long_file_is_parsed_while_another_thread_never_stops_parsing():
    def let_others_run(phase, info):
        time.sleep(1e-6)

    gc.callbacks.append(let_others_run)
    try:
        with ThreadPoolExecutor(1) as pool:
            long = pool.submit(parse_python, "x = [1, 2, 3]\n" * 2000, "long.py")
            while not long.done():
                parse_python("y = 1", "short.py")
                time.sleep(1e-6)
    finally:
        gc.callbacks.remove(let_others_run)

    assert len(long.result().body) == 2000


def test_one_module_calls_the_parser():
    files = Path(studio.__file__).parent.rglob("*.py")

    assert [file.name for file in files if "ast.parse(" in file.read_text(encoding="utf-8")] == ["parsing.py"]
