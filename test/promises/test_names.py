"""A newcomer can tell from the names and docstrings what each part of the source is."""

import ast
import re
from collections import Counter

from support import ROOT

PACKAGE = ROOT / "memory_layer"
MODULES = {path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
CLASSES = [
    node
    for module in MODULES.values()
    for node in module.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
]


def test_each_module_and_public_class_has_a_docstring():
    modules = [path for path, module in MODULES.items() if not ast.get_docstring(module)]
    assert modules == [PACKAGE / "__main__.py"]
    assert [node.name for node in CLASSES if not ast.get_docstring(node)] == []


def test_no_two_public_classes_have_the_same_name():
    assert [name for name, count in Counter(c.name for c in CLASSES).items() if count > 1] == []


def test_the_architecture_page_shows_the_folders_that_exist_and_names_real_files():
    page = (ROOT / "docs/architecture.md").read_text()
    folders = {f"{path.parent.relative_to(PACKAGE)}/" for path in MODULES} - {"./", "ros/"}
    assert set(re.findall(r"[a-z_/]+/", page.split("```")[1])) == folders
    files = re.findall(r"`(\w+/[\w/]+\.\w+)`", page)
    assert files
    assert [name for name in files if not (PACKAGE / name).exists()] == []
