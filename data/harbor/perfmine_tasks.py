"""These tasks as a taskset of Prime Intellect's verifiers, whose own HarborTaskset only downloads datasets.

With this folder on PYTHONPATH, the taskset's id is perfmine-tasks.
"""

from collections.abc import Iterator
from pathlib import Path

from verifiers.v1 import Taskset
from verifiers.v1.tasksets.harbor import HarborConfig, HarborEnv, HarborTask
from verifiers.v1.tasksets.harbor.taskset import parse_task

# verifiers takes its environment from here too, and only Harbor's runs a separate verifier.
__all__ = ["HarborEnv", "PerfmineTaskset"]


class PerfmineConfig(HarborConfig):
    dataset: str = "."
    """A folder of tasks, relative to this file: train or test after a split."""
    artifact_max_bytes: int = 2**30
    """The whole built tree travels to the verifier, and one over this limit gets no reward."""


class PerfmineTaskset(Taskset[HarborTask, PerfmineConfig]):
    def load(self) -> Iterator[HarborTask]:
        root = Path(__file__).resolve().parent / self.config.dataset
        wanted = self.config.tasks
        # Only one level down, so that train and test are never mixed.
        folders = sorted(path.parent for path in root.glob("*/task.toml"))
        folders = [folder for folder in folders if wanted is None or folder.name in wanted]
        if not folders:
            raise ValueError(f"Found no task in {root}. After a split, set the taskset's dataset to train or test.")
        for index, folder in enumerate(folders):
            yield HarborTask(parse_task(folder, index, self.config), self.config.task)
