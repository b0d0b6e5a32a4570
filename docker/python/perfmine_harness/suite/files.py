"""Which files of a tree hold tests, whatever they are named."""

from __future__ import annotations

import re
from fnmatch import fnmatch

from ..sources import is_test_path, python_files, read_text

_CONFIGURATIONS = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTHON_FILES = re.compile(r"^python_files *[=:] *(\[[^\]]*\]|.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)
_TEST_FUNCTION = re.compile(r"^\s*(async )?def test", re.MULTILINE)
_TEST_CASE = re.compile(r"^class \w+\(.*TestCase", re.MULTILINE)


def test_files(root: str) -> dict[str, str]:
    """The text of each file that the project's patterns name, or that plainly holds tests."""
    setting = next(filter(None, (_PYTHON_FILES.search(read_text(root, name)) for name in _CONFIGURATIONS)), None)
    patterns = re.findall(r"[^\s\"',\[\]]+", setting[1]) if setting else ["test_*.py", "*_test.py"]
    found = {}
    for path in python_files(root):
        name = path.rpartition("/")[2]
        # pytest would read a bracket as the start of a case's label.
        if name in ("conftest.py", "setup.py") or "[" in path or "::" in path:
            continue
        text = read_text(root, path)
        named = any(fnmatch("/" + path, "*/" + p) if "/" in p else fnmatch(name, p) for p in patterns)
        is_suite = is_test_path(path) or ("TestCase" in text and _TEST_CASE.search(text))
        if (named and name != "__init__.py") or (is_suite and _TEST_FUNCTION.search(text)):
            found[path] = text
    return found
