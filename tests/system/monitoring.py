"""Debian's Prometheus and VictoriaMetrics, as `tools/monitoring` unpacks them, on loopback."""

import contextlib
import json
import subprocess
import time
import urllib.parse
import urllib.request

from collecting import reserved_port
from harness import ROOT, started, wait_until

PROGRAMS = ROOT / "build/monitoring/usr/bin"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url, **parameters):
    with DIRECT.open(f"{url}?{urllib.parse.urlencode(parameters)}", timeout=20) as reply:
        return reply.read().decode()


def promtool(*arguments, **options):
    command = [PROGRAMS / "promtool", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


class Database:
    def __init__(self):
        self.held = contextlib.ExitStack()
        self.address = f"127.0.0.1:{self.held.enter_context(reserved_port())}"
        self.url = f"http://{self.address}"
        self.write_url = f"{self.url}/api/v1/write"

    @contextlib.contextmanager
    def running(self, command, folder):
        with self.held, open(folder / "log", "w") as log, started(command, stdout=log, stderr=log):
            wait_until(self.is_ready, seconds=60)
            yield self

    def is_ready(self):
        with contextlib.suppress(OSError):
            return get(f"{self.url}/api/v1/query", query="1")
        return False

    def query(self, expression, at=None):
        """Pairs of labels and a value."""
        reply = get(f"{self.url}/api/v1/query", query=expression, time=f"{at or time.time():.3f}")
        return [(x["metric"], float(x["value"][1])) for x in json.loads(reply)["data"]["result"]]

    def value(self, expression, at=None):
        found = self.query(expression, at)
        assert len(found) <= 1, found
        return found[0][1] if found else None


def prometheus(folder, target=None, token=None):
    folder.mkdir()
    scrape = {
        "job_name": "jobgauge",
        "scrape_interval": "250ms",
        "authorization": {"credentials": token},
        "static_configs": [{"targets": [target]}],
    }
    (folder / "config.yml").write_text(json.dumps({"scrape_configs": [scrape] if target else []}))
    database = Database()
    command = [
        PROGRAMS / "prometheus",
        f"--config.file={folder}/config.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={database.address}",
        "--web.enable-remote-write-receiver",
    ]
    return database.running(command, folder)


def victoria_metrics(folder):
    folder.mkdir()
    database = Database()
    command = [
        PROGRAMS / "victoria-metrics",
        f"-storageDataPath={folder}/data",
        f"-httpListenAddr={database.address}",
        "-search.latencyOffset=0s",
        "-search.disableCache",
    ]
    return database.running(command, folder)
