"""`log_to="mlflow"` with MLflow's real client and server, read back by that client."""

import logging
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import jobgauge
from harness import jobgauge as command
from harness import report, wait_until
from tracker_jobs import KEPT, MB, fork_workers, private, run_script, warnings_of  # noqa: F401

OURS = "system/jobgauge/"
MEMORY = OURS + "system_memory_usage_megabytes"
TOKEN = "tok-9f8e7d6c5b4a"
KILLED = """
import os, sys, time, mlflow
os.environ["MLFLOW_TRACKING_TOKEN"] = sys.argv[2]
mlflow.set_tracking_uri(sys.argv[1])
run = mlflow.start_run().info.run_id
print(run, flush=True)
mlflow.log_metric("loss", 0.5, step=7)
held = b"x" * 200_000_000
while not any(key.startswith("system/") for key in mlflow.get_run(run).data.metrics):
    time.sleep(0.2)
os.kill(os.getpid(), 9)
"""


class Server:
    """MLflow's own application, behind a gate that can refuse or hold up the logging."""

    def __init__(self, app):
        from werkzeug.serving import make_server

        self.token, self.refuses, self.flows = None, False, threading.Event()
        self.flows.set()

        def gate(environment, respond):
            is_logging = environment["PATH_INFO"].endswith("log-batch")
            if is_logging:
                self.flows.wait()
            lacks_token = self.token and environment.get("HTTP_AUTHORIZATION") != self.token
            if lacks_token or (is_logging and self.refuses):
                environment["wsgi.input"].read(int(environment.get("CONTENT_LENGTH") or 0))
                respond("403 Forbidden", [])
                return [b"no"]
            return app(environment, respond)

        self.listener = make_server("127.0.0.1", 0, gate, threaded=True)
        self.uri = f"http://127.0.0.1:{self.listener.port}"
        threading.Thread(target=self.listener.serve_forever, daemon=True).start()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("mlflow")


@pytest.fixture
def mlflow(private, store, monkeypatch):  # noqa: F811
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}/mlflow.db")
    monkeypatch.setenv("_MLFLOW_SERVER_FILE_STORE", f"sqlite:///{store}/mlflow.db")
    monkeypatch.setenv("_MLFLOW_SERVER_ARTIFACT_ROOT", str(store / "artifacts"))
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    return mlflow


@pytest.fixture
def server(mlflow, monkeypatch):
    from mlflow.server import app

    server = Server(app)
    # At its first request the server points this process at its own store.
    mlflow.MlflowClient(server.uri).search_experiments()
    mlflow.set_tracking_uri(None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.uri)
    yield server
    server.flows.set()
    server.listener.shutdown()


def series(mlflow, run_id, key=MEMORY):
    history = mlflow.MlflowClient().get_metric_history(run_id, key)
    return sorted(history, key=lambda metric: metric.step)


def data(mlflow, run_id):
    return mlflow.get_run(run_id).data


def artifact(mlflow, run_id, name):
    return mlflow.artifacts.load_text(f"runs:/{run_id}/jobgauge/{name}")


def assert_each_row_once(points):
    assert [point.step for point in points] == list(range(len(points)))
    times = [point.timestamp for point in points]
    assert times == sorted(set(times))


def test_the_open_run_gets_the_jobs_own_figures_and_keeps_the_users(mlflow, caplog):
    with mlflow.start_run() as active:
        run_id = active.info.run_id
        with jobgauge.track(log_to="mlflow", memory_limit="4G") as run:
            mlflow.log_metric("loss", 0.5, step=100)
            fork_workers(run)
            wait_until(lambda: series(mlflow, run_id))
            threads = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
            assert "jobgauge-log\n" in threads  # So it hides no stall.
            with jobgauge.track(log_to="mlflow"), mlflow.start_run(nested=True) as trial:
                pass
        assert mlflow.active_run() is active
        assert mlflow.get_run(run_id).info.status == "RUNNING"
    summary, logged, points = run.summary(), data(mlflow, run_id), series(mlflow, run_id)
    assert_each_row_once(points)
    peak = summary["memory"]["peak_bytes"] / MB
    assert max(point.value for point in points) == pytest.approx(peak, rel=0.01)
    assert 295 < peak - points[0].value < 400  # The sum of their RSS would be 500.
    assert logged.metrics[OURS + "peak_memory_megabytes"] == pytest.approx(peak)
    assert logged.metrics[OURS + "system_memory_limit_megabytes"] == pytest.approx(2**32 / MB)
    shares = series(mlflow, run_id, OURS + "system_memory_usage_percentage")
    assert shares[0].value == pytest.approx(100 * points[0].value * MB / 2**32, rel=1e-3)
    assert points[0].timestamp / 1000 == pytest.approx(summary["started_at"], abs=1)
    assert [key for key in logged.metrics if not key.startswith(OURS)] == ["loss"]
    assert [(each.step, each.value) for each in series(mlflow, run_id, "loss")] == [(100, 0.5)]
    assert logged.tags["jobgauge.outcome"] == "success"
    assert logged.tags["jobgauge.advice"] == summary["advice"]["line"]
    assert artifact(mlflow, run_id, "report.html").startswith("<!")
    assert "Next time request" in artifact(mlflow, run_id, "summary.txt")
    # The inner block leaves the outer's run alone, and takes the next one.
    assert data(mlflow, trial.info.run_id).tags["jobgauge.outcome"] == "success"
    assert warnings_of("\n".join(caplog.messages)) == []


def test_a_run_of_the_client_alone_shows_a_failure_until_it_is_resumed(mlflow):
    """So Lightning's logger makes its runs."""
    client, made = mlflow.MlflowClient(), []

    def fail():
        with jobgauge.track(log_to="mlflow"):
            made.append(client.create_run("0").info.run_id)
            client.set_terminated(made[0], "FAILED")
            raise MemoryError("no room")

    with pytest.raises(MemoryError):
        fail()
    tags = data(mlflow, made[0]).tags
    assert tags["jobgauge.outcome"] == "memory_error"
    assert tags["jobgauge.died_at"].endswith(" in fail")
    count = len(series(mlflow, made[0]))

    with jobgauge.track(log_to="MLflow "), mlflow.start_run(made[0]):
        pass
    tags = data(mlflow, made[0]).tags
    assert (tags["jobgauge.outcome"], tags["jobgauge.died_at"]) == ("success", "")
    assert len(series(mlflow, made[0])) > count
    assert_each_row_once(series(mlflow, made[0]))


def test_trials_in_threads_keep_their_own_runs(mlflow):
    both_tracked, runs = threading.Barrier(2), {}

    def trial(name):
        with jobgauge.track(log_to="mlflow"):
            both_tracked.wait()
            with mlflow.start_run() as runs[name]:
                both_tracked.wait()
                if name == "failure":
                    raise ValueError(name)

    mlflow.search_experiments()
    with ThreadPoolExecutor(2) as pool:
        pool.map(trial, ["success", "failure"])
    assert len(runs) == 2
    for name, run in runs.items():
        assert data(mlflow, run.info.run_id).tags["jobgauge.outcome"] == name


def test_runs_that_are_made_for_other_jobs_give_way(mlflow):
    client = mlflow.MlflowClient()
    with jobgauge.track(log_to="mlflow") as run:
        before = client.create_run("0").info.run_id
        wait_until(lambda: series(mlflow, before))
        with mlflow.start_run() as active:
            pass
        after = client.create_run("0").info.run_id
    started = series(mlflow, active.info.run_id)[0].timestamp / 1000
    assert started == pytest.approx(run.summary()["started_at"], abs=0.9)
    outcomes = [data(mlflow, x).tags.get("jobgauge.outcome") for x in (before, after)]
    assert outcomes == [None, None]
    assert data(mlflow, active.info.run_id).tags["jobgauge.outcome"] == "success"


def test_a_server_that_refuses_gives_one_warning_and_later_gets_everything(mlflow, server, caplog):
    with mlflow.start_run() as active:
        server.refuses = True
        with jobgauge.track(log_to="mlflow") as run:
            wait_until(lambda: warnings_of("\n".join(caplog.messages)))
            server.refuses = False
    (warning,) = warnings_of("\n".join(caplog.messages))
    assert "cannot log to mlflow" in warning
    assert warning.endswith(f"jobgauge log --to mlflow {run.path}")
    points = series(mlflow, active.info.run_id)
    assert_each_row_once(points)
    assert points[0].timestamp / 1000 == pytest.approx(run.summary()["started_at"], abs=0.9)


def test_a_block_ends_while_its_server_hangs(mlflow, server, caplog, monkeypatch):
    monkeypatch.setenv("JOBGAUGE_LOG_WAIT", "0.1")
    with mlflow.start_run() as active:
        server.flows.clear()
        with jobgauge.track(log_to="mlflow") as run:
            pass
        assert run.summary()["outcome"]["kind"] == "success"
        # The next block would wait for ever, if it waited.
        monkeypatch.setenv("JOBGAUGE_LOG_WAIT", "10h")
        with jobgauge.track(log_to="mlflow"):
            pass
        assert not series(mlflow, active.info.run_id)
        server.flows.set()
    wait_until(lambda: "jobgauge-log" not in [thread.name for thread in threading.enumerate()])
    assert len(mlflow.MlflowClient().list_artifacts(active.info.run_id, "jobgauge")) == 2
    steps = [point.step for point in series(mlflow, active.info.run_id)]
    assert steps == list(range(max(len(steps), 4)))
    (warning,) = warnings_of("\n".join(caplog.messages))
    assert "mlflow is slow" in warning


def test_run_tells_why_a_job_died_with_the_login_that_it_set_itself(mlflow, server, monkeypatch):
    server.token = f"Bearer {TOKEN}"
    with monkeypatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        Path("token").write_text(TOKEN)
        script = KILLED.replace("sys.argv[2]", "open('token').read()")
        done = run_script(script, "--log-to=mlflow", arguments=[server.uri])
    assert (done.returncode, done.stderr) == (-9, "")
    server.token, run_id = None, done.stdout.strip()
    logged = mlflow.get_run(run_id)
    assert logged.info.status == "KILLED"
    assert logged.data.tags["jobgauge.outcome"] == "signal"
    assert "SIGKILL" in logged.data.tags["jobgauge.cause"]
    assert "job.py:" in logged.data.tags["jobgauge.died_at"]
    points = series(mlflow, run_id)
    assert_each_row_once(points)
    path = report()["recording"]["path"]
    peak = report()["memory"]["peak_bytes"] / MB
    assert max(point.value for point in points) == pytest.approx(peak, rel=0.01)
    assert TOKEN.encode() not in Path(path).read_bytes()

    # The recording knows its run, and nothing arrives twice.
    with monkeypatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        jobgauge.load().log_to("mlflow")
        patch.setenv("MLFLOW_TRACKING_TOKEN", TOKEN)
        with pytest.raises(ValueError, match=f"logged to {server.uri}; to send your credentials"):
            jobgauge.load().log_to("mlflow")
    assert len(series(mlflow, run_id)) == len(points)


def test_a_tracked_process_that_is_killed_is_concluded_by_its_recorder(mlflow):
    script = "import os, jobgauge, mlflow\n"
    script += "jobgauge.track(log_to='mlflow')\n"
    script += "print(mlflow.start_run().info.run_id, flush=True)\nos.kill(os.getpid(), 9)"
    mlflow.search_experiments()
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    run_id = done.stdout.decode().strip()
    wait_until(lambda: mlflow.get_run(run_id).info.status == "KILLED")
    assert data(mlflow, run_id).tags["jobgauge.outcome"] == report()["outcome"]["kind"]


def test_a_server_that_is_down_costs_a_job_one_line(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{unused.getsockname()[1]}")
        done = command("run", "-q", "--log-to", "mlflow", "--", "sh", "-c", "echo out; exit 3")
    assert (done.returncode, done.stdout) == (3, "out\n")
    (line,) = done.stderr.splitlines()
    assert line.startswith("jobgauge: warning: cannot log to mlflow: ")
    assert report()["outcome"]["exit_code"] == 3


def test_recordings_of_the_first_release_are_sent_afterwards(mlflow):
    def sent(name):
        experiment = os.environ["MLFLOW_EXPERIMENT_ID"] = mlflow.create_experiment(name)
        jobgauge.load(KEPT / name).log_to("mlflow")
        (run,) = mlflow.search_runs([experiment], output_format="list")
        del os.environ["MLFLOW_EXPERIMENT_ID"]
        return run

    killed, summary = sent("oom"), report(KEPT / "oom")
    assert killed.info.status == "KILLED"
    assert killed.info.start_time == round(summary["started_at"] * 1000)
    assert killed.data.tags["jobgauge.outcome"] == "oom_kill"
    assert "The limit was 100 MiB" in killed.data.tags["jobgauge.cause"]
    assert killed.data.tags["jobgauge.findings"].startswith("memory-leak: ")
    shares = series(mlflow, killed.info.run_id, OURS + "system_memory_usage_percentage")
    assert 90 < max(point.value for point in shares) <= 100

    gpus, (busy, unused) = sent("gpus"), report(KEPT / "gpus")["gpus"]
    used = series(mlflow, gpus.info.run_id, OURS + "gpu_0_memory_usage_megabytes")
    assert max(point.value for point in used) == pytest.approx(busy["peak_memory_bytes"] / MB)
    working = series(mlflow, gpus.info.run_id, OURS + "gpu_0_utilization_percentage")
    assert working[-1].value == pytest.approx(busy["mean_util_percent"], abs=10)
    assert gpus.data.metrics[OURS + "gpu_1_utilization_percentage"] == unused["mean_util_percent"]

    ranks = sent("ranks")
    assert ranks.data.tags["jobgauge.outcome"] == report(KEPT / "ranks")["outcome"]["kind"]
    assert {MEMORY, MEMORY.replace("jobgauge", "jobgauge-rank1")} <= set(ranks.data.metrics)
