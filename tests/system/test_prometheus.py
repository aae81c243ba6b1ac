"""A job of two ranks, as a scraping Prometheus, a written one and VictoriaMetrics see it."""

import contextlib
import json
import os
import re
import sys
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest
from monitoring import DIRECT, get, prometheus, promtool, victoria_metrics

from harness import JOBGAUGE, ROOT, jobgauge, started, wait_until
from isolation import clear_environment
from remote_write import finished
from scenarios import install, load_on_h200

NAME = 'a "job" \\ é'
TOKEN = "secret"
RULES = ROOT / "dashboards/alerts.yml"
RANK = """
import os, sys, time, jobgauge
rank = int(os.environ["RANK"])
held = b"x" * ((100 + 50 * rank) << 20)
file = open(f"{rank}.data", "wb")
file.write(held[: 1 << 20])
jobgauge.gauge('loss "a"\\n', 0.1 + 0.2)
with jobgauge.track(f"runs/inner{rank}.jg"):
    while not os.path.exists("end"):
        with jobgauge.phase("step"):
            sum(range(100_000))
            time.sleep(0.05)
sys.exit(3 * rank)
"""


def start_rank(rank, environment):
    command = [JOBGAUGE, "run", "-q", "-i", "0.1", "-o", f"runs/{rank}.jg", "--time-limit=10m"]
    command += ["--memory-limit=1G", "--threshold=memory-warning=5%"]
    environment = environment | {
        "RANK": str(rank),
        "WORLD_SIZE": "2",
        "JOBGAUGE_JOB_ID": NAME,
        "CUDA_VISIBLE_DEVICES": "0,1",
        "PYTHONPATH": str(ROOT / "build/python"),
    }
    return started([*command, "--", sys.executable, "-c", RANK], env=environment)


def push(path, database):
    return started([JOBGAUGE, "push", *path, "--remote-write", database.write_url, "--step=0.25"])


def scrape(url):
    request = urllib.request.Request(f"{url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    with DIRECT.open(request) as reply:
        return reply.read().decode()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        patch.chdir(folder)
        clear_environment(patch)
        patch.setenv("JOBGAUGE_TOKEN", TOKEN)
        enter = stack.enter_context
        serve = [JOBGAUGE, "serve", "--listen=127.0.0.1:0", "--dir=runs"]
        url = enter(started(serve)).stdout.readline().strip()
        scraping = enter(prometheus(folder / "scraping", url.removeprefix("http://"), TOKEN))
        written, victoria = (
            enter(prometheus(folder / "written")),
            enter(victoria_metrics(folder / "vm")),
        )
        wait_until(lambda: scraping.value("up"), seconds=60)

        card = load_on_h200("every_warp")
        environment = install([card | {"used": 1000, "minor": minor} for minor in (0, 1)])
        ranks = [enter(start_rank(rank, environment)) for rank in (0, 1)]
        paths = [f"runs/{name}.jg" for name in ("0", "1", "inner0", "inner1")]
        wait_until(lambda: all(map(os.path.exists, paths)))
        # A pusher for each recording, and one for them all.
        pushers = [enter(push([path], written)) for path in paths] + [enter(push(paths, victoria))]
        for database in (scraping, written):
            enough = "count(count_over_time(jobgauge_phase_calls_total[1m]) > 12)"
            wait_until(lambda database=database, enough=enough: database.value(enough) == 4)
        # A moment whose scrape did not time out, and that the pushers have got past.
        live_at = wait_until(lambda: scraping.value("timestamp(up) and up == 1")) + 0.001
        pushed = "min(jobgauge_last_sample_timestamp_seconds)"
        wait_until(lambda: (written.value(pushed) or 0) > live_at + 1)
        live_page = scrape(url)
        Path("end").touch()
        assert [rank.wait() for rank in ranks] == [0, 3]
        assert [(pusher.stderr.read(), pusher.wait()) for pusher in pushers] == [("", 0)] * 5
        # Prometheus would refuse any sample that came again.
        assert enter(push(paths, written)).communicate()[1] == ""

        def has_all(database):
            if database is victoria:
                get(f"{victoria.url}/internal/force_flush")
            return database.value('count(max_over_time(jobgauge_state{state!="running"}[5m]))') == 4

        databases = {"scraping": scraping, "written": written, "victoria": victoria}
        wait_until(lambda: all(map(has_all, databases.values())))
        yield SimpleNamespace(
            report=json.loads(jobgauge("report", "--json", "runs").stdout),
            databases=databases,
            live_at=live_at,
            pages=[live_page, scrape(url)],
        )


@pytest.fixture(params=["scraping", "written", "victoria"])
def database(request, job):
    return job.databases[request.param]


def test_queries_return_the_figures_of_the_report(job, database):
    def last(name, labels=""):
        return f'max_over_time(jobgauge_{name}{{parent="", {labels}}}[10m])'

    assert database.value(f"sum({last('cpu_seconds_total')})") == pytest.approx(
        job.report["cpu"]["seconds"], abs=1e-5
    )
    written = database.value(f"sum({last('disk_written_bytes_total')})")
    assert written == job.report["io"]["write_bytes"]
    for rank in (0, 1):
        (own,) = json.loads(jobgauge("report", "--json", f"runs/{rank}.jg").stdout)["ranks"]
        assert (
            database.value(last("memory_peak_bytes", f'rank="{rank}"'))
            == own["memory"]["peak_bytes"]
        )
    (phase,) = job.report["phases"]
    assert database.value(f"sum({last('phase_calls_total')})") == phase["count"]
    ((labels, _),) = database.query(last("state", 'state="failure"'))
    assert (labels["job_id"], int(labels["rank"])) == (NAME, job.report["outcome"]["rank"])
    ((labels, loss),) = database.query(last("custom_value", 'rank="0"'))
    assert (labels["name"], loss) == ('loss "a"', pytest.approx(0.3))


def test_a_plain_sum_counts_the_node_and_its_gpus_once(job, database):
    capacity = sum(gpu["total_memory_bytes"] for gpu in job.report["gpus"])
    assert len(job.report["gpus"]) == 2
    assert database.value("sum(jobgauge_gpu_memory_capacity_bytes)", job.live_at) == capacity
    assert database.value("count(jobgauge_host_memory_bytes)", job.live_at) == 1
    assert database.value('count(jobgauge_memory_bytes{parent=""})', job.live_at) == 2


def test_the_levels_of_a_finished_job_are_gone_at_once(job, database):
    assert database.query("jobgauge_memory_bytes", job.live_at)
    assert database.query("jobgauge_memory_bytes or jobgauge_gpu_power_watts") == []


def test_every_panel_of_the_dashboard_shows_data(job, database):
    panels = json.loads((ROOT / "dashboards/grafana.json").read_text())["panels"]
    variables = {"$job_id": ".*", "$host": ".*", "$__rate_interval": "10s", "$__range": "1h"}
    shown = {}
    for panel in panels:
        for target in panel["targets"]:
            query = re.sub(r"\$[a-z_]+", lambda found: variables[found[0]], target["expr"])
            found = database.query(query, None if panel["type"] == "table" else job.live_at)
            assert found, query
            shown[panel["title"]] = found[0][1]
    assert shown["GPUs"] == 2
    assert 250 << 20 < shown["Memory of each job"] < 330 << 20  # not the nested ones again


def test_the_alert_rules(job, database):
    checked = promtool("check", "rules", RULES)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    rules = dict(
        re.findall(r"alert: (\w+)\s+expr: >?(.*?)\s+(?:for|labels):", RULES.read_text(), re.S)
    )
    for name in set(re.findall(r"jobgauge_\w+", RULES.read_text())):
        assert database.query(name, job.live_at), name
    assert [name for name, rule in rules.items() if database.query(rule)] == ["JobFailed"]
    assert database.query(rules["JobTimeNearLimit"], job.live_at)


def test_promtool_accepts_the_pages_and_the_docs_name_their_metrics(job):
    docs = (ROOT / "docs/reference/prometheus.md").read_text()
    for page in job.pages:
        checked = promtool("check", "metrics", input=page)
        assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
        lines = [line.rpartition(" ")[0] for line in page.splitlines() if line[0] != "#"]
        assert len(lines) == len(set(lines)) > 20
    named = set(re.findall(r"\bjobgauge_\w+[a-z]\b", docs))
    # The traffic is a pod's or the host's, depending on where this test runs.
    served = set(re.findall(r"# TYPE (\w+)", job.pages[0].replace("host_network", "pod_network")))
    assert named - served == set()


def test_prometheus_refuses_old_samples_and_keeps_the_rest(job):
    now = int(time.time())
    Path("old.jg").write_bytes(finished(4 * 3600, start_ms=1000 * (now - 4 * 3600)))
    database = job.databases["written"]
    done = jobgauge("push", "old.jg", "--step=10m", "--remote-write", database.write_url)
    assert done.returncode == 1
    assert "out of bounds" in done.stderr
    refused, sent = map(int, re.search(r"(\d+) of (\d+) samples", done.stderr).groups())
    reply = get(f"{database.url}/api/v1/query", query='{job_id="77"}[5h]', time=now + 1)
    held = sum(len(series["values"]) for series in json.loads(reply)["data"]["result"])
    assert 0 < held == sent - refused
