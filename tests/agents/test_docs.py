import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "code", re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), ids=lambda code: len(code)
)
def test_a_python_example_in_the_manual_passes_its_own_assertion(code):
    assert "assert " in code
    exec(code, {"__name__": "example"})
