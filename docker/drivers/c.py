"""The part of C and C++: a driver gets the flags that the build's compilers got, and what the build made."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Iterator, NamedTuple

from program.build import INNER_FOLDERS, SOURCE_ENDINGS

from .source import write_main

CASE = "case {index}: PERFMINE_SAMPLE(setup({arguments})) break;"
BESIDE_LIBRARY = re.compile(r"(^|[/_.-])(g?tests?|unittests?|bench(marks?)?|examples?|fuzz\w*|gmock|_deps)([/_.-]|$)")
# What decides how a header is read, and how its inline code is compiled.
SETTING = re.compile(r"-[DUm].|-O|-std=|-pthread$|-f(openmp|no-strict-aliasing|wrapv|(un)?signed-char)$")
WITH_VALUE = ("-I", "-isystem", "-iquote", "-D", "-U", "-L", "-l")
OLD_CPP = re.compile(r"-std=\w+\+\+(98|03|0x|11|1y|14)$")


class Call(NamedTuple):
    """Of a compiler, in the build. An option and its value are one word."""

    folder: str
    words: list[str]
    sources: list[str]


def plan(script: Path, program: str, places: dict[str, str]) -> list[list[str]]:
    tree, home = os.path.realpath(places["tree"]), Path(places["build"])
    is_cpp = script.suffix == ".cpp"
    main = script.with_name(f"perfmine_main{script.suffix}")
    main.write_text(write_main("main.c.template", script, CASE), "utf-8")
    calls = list(_read_calls(home / "calls", tree))
    products = [name for name in json.loads((home / "products.json").read_bytes()) if _is_library_part(name)]
    flags = [*_choose_settings(calls, is_cpp), *_list_include_options(calls, tree)]
    libraries = _list_libraries(products, tree)
    objects = [os.path.join(tree, name) for name in products if name.endswith(".o")]
    # From an archive, the linker takes only what is still missing. A program's own `main` may come along.
    packing = [["ar", "qcsT", "objects.a", *objects]] if objects and not libraries else []
    linked = [*libraries, *(["objects.a"] if packing else []), *_list_link_options(calls, tree), "-lm", "-pthread"]
    grouped = ["-Wl,--allow-multiple-definition,--as-needed,--start-group", *linked, "-Wl,--end-group"]
    has_cpp = is_cpp or any(not source.endswith((".c", ".s", ".S")) for call in calls for source in call.sources)
    return [
        [
            "c++" if is_cpp else "cc",
            "-g1",
            "-Werror=implicit-function-declaration",
            *flags,
            "-c",
            main.name,
            "-omain.o",
        ],
        *packing,
        ["c++" if has_cpp else "cc", "main.o", *(grouped if os.uname().sysname == "Linux" else linked), "-o", program],
    ]


def _read_calls(folder: Path, tree: str) -> Iterator[Call]:
    """Without those by which a build system tries the compiler. program/build.py notes them."""
    for text in sorted(os.fsdecode(path.read_bytes()) for path in folder.iterdir()):
        directory, *given = text.split("\0")[:-1]
        words: list[str] = []
        for word in given:
            if words and words[-1] in WITH_VALUE:
                words[-1] += word
            else:
                words.append(word)
        paths = [_locate(directory, word) for word in words if word.endswith(SOURCE_ENDINGS) and word[0] != "-"]
        sources = [os.path.relpath(path, tree) for path in paths]
        is_trial = INNER_FOLDERS.intersection(Path(directory, *sources).parts) or not all(map(os.path.exists, paths))
        if not is_trial:
            yield Call(directory, words, sources)


def _locate(folder: str, path: str) -> str:
    return os.path.realpath(os.path.join(folder, path))


def _is_library_part(name: str) -> bool:
    return not BESIDE_LIBRARY.search(name.lower()) and not re.search(r"CMakeFiles/\d|meson-private/", name)


def _choose_settings(calls: list[Call], is_cpp: bool) -> list[str]:
    """The commonest among the library's own files. A library of headers alone is compiled as for a release."""
    own = [call for call in calls if call.sources and all(map(_is_library_part, call.sources))]
    found = [[word for word in call.words if SETTING.match(word)] for call in own]
    settings = max(found, key=found.count, default=["-O2", "-DNDEBUG"])
    standards = [word for call in calls for word in call.words if word.startswith("-std=") and "++" in word]
    newer = [word for word in standards if not OLD_CPP.match(word)]
    standard = max(newer, default="-std=gnu++17") if is_cpp else "-std=gnu17"
    return [*(word for word in settings if not word.startswith("-std=")), standard]


def _list_include_options(calls: list[Call], tree: str) -> list[str]:
    """The tree's usual places come last, where they hide none of the system's headers."""
    options = [
        found[1] + _locate(call.folder, found[2])
        for call in calls
        for word in call.words
        if (found := re.match(r"(-I|-isystem|-iquote)(.+)", word))
    ]
    return [*dict.fromkeys(options), *(f"-idirafter{tree}/{folder}" for folder in ("", "include", "src", "lib"))]


def _list_libraries(products: list[str], tree: str) -> list[str]:
    archives = [os.path.join(tree, name) for name in products if name.endswith(".a")]
    shared = [os.path.join(tree, name) for name in products if re.search(r"(^|/)lib[^/]*\.(so|dylib)$", name)]
    return [*archives, *shared, *(f"-Wl,-rpath,{os.path.dirname(path)}" for path in shared)]


def _list_link_options(calls: list[Call], tree: str) -> list[str]:
    """The libraries that the build's own links used."""
    options = []
    for call in calls:
        for word in call.words:
            if word.startswith("-L"):
                options.append(f"-L{_locate(call.folder, word[2:])}")
            elif word.startswith("-l") or word == "-fopenmp" or re.match(r"/(usr/)?lib\S*\.(a|so)$", word):
                options.append(word)
    return list(dict.fromkeys(option for option in options if not BESIDE_LIBRARY.search(option.replace(tree, "")[2:])))
