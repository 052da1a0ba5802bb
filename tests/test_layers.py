import ast
import re

import pytest

from tests.support import ROOT

LAYERS = re.findall(r"^\| `(_\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def test_the_manual_lists_every_package():
    packages = {file.parent.name for file in ROOT.glob("diag/*/__init__.py")}
    assert packages == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_no_stage_imports_a_later_one(layer):
    later = tuple(f"diag.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    offences = [
        (file.name, node.module)
        for file in (ROOT / "diag" / layer).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(later)
    ]
    assert offences == []
