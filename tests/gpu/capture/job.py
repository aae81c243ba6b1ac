"""Starts loads.py and gives it orders."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


class Job(subprocess.Popen):
    def __init__(self):
        command = [sys.executable, HERE / "loads.py"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def order(self, load):
        print(load, file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())
