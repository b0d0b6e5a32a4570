"""Reads a driver's parameters, and writes the code that passes them to its `setup`."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from program.workload import WorkloadError, apply_small_cases, list_cases

PARAMS_LINE = re.compile(r"^[ \t]*// *PARAMS\b(.*)", re.MULTILINE)
FORM = 'PARAMS must be one line of JSON, such as: // PARAMS = {"count": [1000, 4000], "kind": ["sorted", "mixed"]}'
# Each is a call that the compiler has to work through.
MAX_CASES = 1000


def read_cases(script: Path) -> list[dict[str, Any]]:
    lines = PARAMS_LINE.findall(script.read_text("utf-8", "replace"))
    try:
        [line] = lines or ["= {}"]
        cases = list_cases(json.loads(line.strip()[1:], parse_constant=int), MAX_CASES)
    except ValueError:
        raise WorkloadError(FORM) from None
    for value in (value for case in cases for value in case.values()):
        if value is None or (isinstance(value, str) and re.search(r"[\0-\x08\x0b-\x1f]", value)):
            raise WorkloadError(f"PARAMS has {json.dumps(value)}, which not every language can write.")
    return apply_small_cases(cases, script)


def write_main(template: str, script: Path, case_form: str) -> str:
    """The form has a case's `index`, and the `arguments` of `setup`. JSON's literals are these languages' too."""
    calls = []
    for index, case in enumerate(read_cases(script)):
        literals = [json.dumps(value, ensure_ascii=False) for value in case.values()]
        calls.append(case_form.format(index=index, arguments=", ".join(["seed", *literals])))
    text = Path(__file__).with_name(template).read_text("utf-8")
    return text.replace("@DRIVER@", script.name).replace("@CASES@", "\n".join(calls))
