import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(("number", "name"), list(enumerate(["changed", "sample", "images", "images"])))
def test_the_examples_run(number, name, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    exec(re.findall(r"(?s)```python\n(.*?)```", Path("docs/augmenting.md").read_text("utf-8"))[number], names)
    assert names[name] is not None
