"""Runs jobs of the model in the QEMU guest, which has cgroups to give and a pool of huge pages."""

import shutil
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

from fixed_jobs import neighbour_script, take
from judging import Verdict, judge
from page_model import Job
from playing import JOBGAUGE, ROOT, report_of

NEIGHBOUR_MIB = 8
# Too large to pass for a shell that only waits.
CROWD_MIB = 20
POOL_PAGES = 256  # as in tests/system/play-scenes


class Scene(NamedTuple):
    job: Job
    way: str  # as in tests/system/play-scenes
    limit_bytes: int = 0


class Guest:
    """It starts at once, so that several can run side by side."""

    def __init__(
        self,
        name: str,
        version: str,
        scenes: dict[str, Scene],
        *,
        lanes: int = 1,
        has_neighbour: bool = False,
        jobgauge: Path = JOBGAUGE,
    ) -> None:
        self.version, self.scenes = version, scenes
        self.folder = ROOT / "build" / f"guest-{name}-{version}"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        shutil.copy(jobgauge, self.folder / "jobgauge")
        (self.folder / "neighbour").write_text(neighbour_script(NEIGHBOUR_MIB))
        crowd = Job()
        take(crowd, [0], 9, CROWD_MIB)
        (self.folder / "crowd").write_text(crowd.script + neighbour_script(NEIGHBOUR_MIB))
        with (self.folder / "plan").open("w") as plan:
            for scene_name, scene in scenes.items():
                (self.folder / f"{scene_name}.script").write_text(scene.job.script)
                print(scene_name, scene.way, scene.limit_bytes, file=plan)
        script = f"tests/system/play-scenes {lanes} {'neighbour' * has_neighbour}"
        options = ["--steady", "--cgroup", version, "--timeout", "1800", "--out", str(self.folder)]
        self.process = subprocess.Popen(
            [ROOT / "tests/system/in-guest", *options, script], cwd=ROOT
        )

    def text(self, name: str) -> str:
        return (self.folder / name).read_text()

    def status(self, name: str) -> int:
        return int(self.text(f"{name}.status"))

    def report(self, name: str) -> dict[str, Any]:
        return report_of(self.folder / f"{name}.jg")

    def verdict(self, name: str, *, is_lasting: bool) -> Verdict:
        if status := self.status(name):
            raise RuntimeError(f"{name} ended with {status}: {self.text(f'{name}.err')}")
        job, report = self.scenes[name].job, self.report(name)
        return judge(f"{self.version} {name}", job, report, is_lasting=is_lasting, cpus=1)
