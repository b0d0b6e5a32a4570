"""What differs from task to task. A script gets the values that it imports from here, in place of this file."""

from typing import Any, Dict, List

ENVIRONMENT: Dict[str, str]
# One workload's files by path, and the position of its case among the combinations of PARAMS.
FILES: Dict[str, str]
CASE: int
# The files of several workloads, and cases with `name`, `workload`, `index`, `seed`, `samples` and `compared`.
WORKLOADS: List[Dict[str, str]]
CASES: List[Dict[str, Any]]
# Modules of perfmine_harness by path.
HARNESS: Dict[str, str]
TESTS: List[str]
TEST_ARGUMENTS: List[str]
TEST_SECONDS: float
OPTIONAL_NAMES: List[str]
# The base's text of the files whose doctests are among the tests.
ORIGINALS: Dict[str, str]
