"""Starts pytest with the project's configuration, less whatever reorders, repeats, distributes or reports."""

from __future__ import annotations

import importlib.metadata
import os
import random
import sys
import tempfile
from contextlib import suppress
from typing import Any, Iterator, Sequence

import pytest

from ..exchange import tree_root
from ..offline import refuse_network

HYPOTHESIS_EXAMPLES = 20
# Plugins stay loaded, since tests use their fixtures and markers. Options of absent plugins are dropped.
_ARGUMENTS = [
    "-pno:randomly",
    "-pno:sugar",
    "--assert=plain",
    "--tb=short",
    "--color=no",
    "--disable-warnings",
    # Where warnings are errors, a pytest newer than the suite would otherwise refuse to collect it.
    "-Wignore::pytest.PytestWarning",
    # The marks and settings of an absent plugin are no reason to refuse a suite.
    *("-o", "strict_markers=false", "-o", "strict_config=false"),
    "--benchmark-disable",
    "--hypothesis-seed=0",
    "--timeout=0",
    "--log-file=" + os.devnull,
]
_OPTIONS: dict[str, Any] = {
    "verbose": -1,
    "maxfail": 0,
    "strict": False,
    "strict_markers": False,
    "strict_config": False,
    "stepwise": False,
    "showlocals": False,
    "usepdb": False,
    "pyargs": False,
    "durations": None,
    "basetemp": None,
    "xmlpath": None,
    "htmlpath": None,
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "looponfail": False,
    "cov_source": [],
    "reruns": 0,
    "count": 1,
    "benchmark_enable": False,
    "benchmark_only": False,
    "benchmark_skip": False,
    "benchmark_autosave": None,
    "benchmark_save": None,
}


class _Neutral:
    def __init__(self, paths: list[str], test_args: Sequence[str]) -> None:
        self._paths = paths
        self._test_args = test_args

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any, parser: Any, args: list[str]) -> Iterator[None]:
        _override(early_config.known_args_namespace)
        yield
        # The recipe's own arguments are kept, so that a mistake in them is reported.
        unknown = set(parser.parse_known_and_unknown_args(args)[1]) - set(self._test_args)
        args[:] = [argument for argument in args if argument not in unknown]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        _override(config.option)
        config.args = self._paths
        yield

    def pytest_sessionstart(self) -> None:
        """Hypothesis fails a test for being slow, which on a busy machine would be blamed on the patch."""
        # If it is absent or broken, that concerns only the tests that import it.
        with suppress(Exception):
            hypothesis = importlib.import_module("hypothesis")
            hypothesis.settings.register_profile(
                "perfmine",
                hypothesis.settings.default,
                deadline=None,
                suppress_health_check=list(hypothesis.HealthCheck),
                max_examples=min(hypothesis.settings.default.max_examples, HYPOTHESIS_EXAMPLES),
            )
            hypothesis.settings.load_profile("perfmine")


def _override(options: Any) -> None:
    for name, value in _OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


def _broken_plugins() -> Iterator[str]:
    """A single installed plugin that does not import would stop pytest, though the tests may never use it."""
    for distribution in importlib.metadata.distributions():
        for entry in distribution.entry_points:
            if entry.group == "pytest11":
                try:
                    entry.load()
                except Exception as error:
                    print(f"The pytest plugin {entry.name} is left out: {error!a}")
                    yield entry.name


def start_pytest(files: Sequence[str], plugins: Sequence[object], test_args: Sequence[str], doctests: bool) -> None:
    """Runs a session on files of the tree, in this process."""
    root = tree_root()
    paths = [path for path in (os.path.join(root, file) for file in files) if os.path.isfile(path)]
    if not paths:
        return
    os.chdir(root)
    refuse_network()
    # Many suites count on `python -m pytest` for importing their helpers. At the end, the root shadows nothing.
    sys.path.append(root)
    storage = tempfile.mkdtemp(prefix="pytest-")
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = storage
    # Some suites draw their cases at random while they load.
    random.seed(0)
    arguments = [*_ARGUMENTS, f"--rootdir={root}", "-o", f"cache_dir={storage}/cache"]
    arguments += [f"--benchmark-storage={storage}/benchmarks", *(["--doctest-modules"] if doctests else [])]
    arguments += [f"-pno:{name}" for name in _broken_plugins()]
    pytest.main([*paths, *arguments, *test_args], plugins=[_Neutral(paths, test_args), *plugins])
