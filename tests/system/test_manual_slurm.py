"""Runs the blocks of the docs that need Slurm, as an ordinary user of a real one."""

import json
import shutil
import subprocess

import manual
from harness import ROOT

PLAY = """
tests/system/start-slurm && echo 127.0.0.1 head >>/etc/hosts
mkdir /tmp/bin && cp build/jobgauge* /tmp/bin && ln -s /usr/bin/python3 /tmp/bin/python
cp -r $OUT /tmp/home && chown -R nobody /tmp/home && cd /tmp/home
for script in *.sh; do
    HOME=$PWD PATH=/tmp/bin:/usr/bin:/bin setpriv --reuid=65534 --regid=65534 --clear-groups \\
        bash -e $script >$OUT/$script.out 2>&1 || { echo $script; cat $OUT/$script.out; exit 1; }
done
cp job.html $OUT
"""


def test_the_recipes():
    folder = ROOT / "build/guest-manual"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    manual.furnish(folder)
    for block in manual.blocks():
        if block.needs_slurm:
            name = "job.sbatch" if "#SBATCH -" in block.text else f"{block.page}-{block.line}.sh"
            (folder / name).write_text(block.text)
    options = ["--steady", "--timeout", "1800", "--out", folder]
    subprocess.run([ROOT / "tests/system/in-guest", *options, PLAY], cwd=ROOT, check=True)

    def printed(page):
        return "".join(path.read_text() for path in folder.glob(f"{page}-*.out"))

    assert "Ranks    2 on 1 host" in printed("slurm.md")
    assert "warning" not in printed("slurm.md")
    assert "#SBATCH --mem=" in printed("slurm.md")
    assert "train.py" in (folder / "job.html").read_text()
    assert "train.py finished" in printed("ranks.md")
    assert json.loads(printed("collector.md").splitlines()[-1])["count"] == 1
