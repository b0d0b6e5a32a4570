"""Go's part: the compiler and the linker are run on the packages that go/steps.py has listed."""

from __future__ import annotations

import json
import re
from pathlib import Path

from program.workload import WorkloadError

from .source import write_main

CASE = "case {index}: inputs := setup({arguments}); call = func() []any {{ return perfmineList(run(inputs)) }}"


def plan(script: Path, program: str, places: dict[str, str]) -> list[list[str]]:
    library = json.loads(Path(places["build"], "library.json").read_bytes())
    packages: dict[str, str] = library["packages"]
    _check_imports(script.read_text("utf-8", "replace"), packages)
    listing = "".join(f"packagefile {name}={file}\n" for name, file in packages.items())
    script.with_name("importcfg").write_text(listing, "utf-8")
    main = write_main("main.go.template", script, CASE)
    script.with_name("perfmine_main.go").write_text(main, "utf-8")
    tools, shared = library["tools"], ["-importcfg", "importcfg"]
    return [
        [f"{tools}/compile", *shared, "-p", "main", "-pack", "-o", "main.a", script.name, "perfmine_main.go"],
        [f"{tools}/link", *shared, "-compressdwarf=false", "-o", program, "main.a"],
    ]


def _check_imports(code: str, packages: dict[str, str]) -> None:
    head = re.split(r"^(?:func|type|var|const)\b", re.sub(r"//.*|/\*[\s\S]*?\*/", "", code), maxsplit=1, flags=re.M)[0]
    for name in re.findall(r'"([^"\n]+)"', head):
        if name not in packages and name != "unsafe":
            public = sorted(known for known in packages if not re.search(r"(^|/)(internal|vendor)(/|$)", known))
            listed = " ".join(public)[:2500]
            raise WorkloadError(f"A driver can import: {listed}\nIt imports {name}, which the build does not have.")
