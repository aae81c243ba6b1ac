"""pandas and DuckDB load what `list` prints."""

from datetime import timedelta

import duckdb
import pandas as pd
import pytest

from harness import JOBGAUGE, jobgauge

NOTE = 'a "long", note; é ' + "x" * 900


@pytest.mark.parametrize("form", ["csv", "json"])
def test_figures_are_numbers_and_texts_are_whole(form):
    for shift in ("-0.5", "1e-3"):
        labels = [f"--label=shift={shift}", f"--label=note={NOTE}"]
        jobgauge("run", "--name", "a", *labels, "--", JOBGAUGE, "mark", "gauge", "loss", shift)
    jobgauge("run", "--", "false")
    for name, options in (("runs", []), ("groups", ["--group-by", "name"])):
        with open(f"{name}.{form}", "w") as file:
            jobgauge("list", "-f", form, *options, stdout=file, capture_output=False)

    if form == "csv":
        frame = pd.read_csv("runs.csv", parse_dates=["started"])
        assert list(frame["shift"][:2]) == list(frame["loss"][:2]) == [-0.5, 0.001]
        assert (frame["note"][0], frame["peak_memory_bytes"].dtype) == (NOTE, "int64")
        assert abs(frame["started"][0] - pd.Timestamp.now("UTC")) < timedelta(hours=1)
        asked = "sum(loss), max(note), min(peak_memory_bytes) > 0"
    else:
        frame = pd.json_normalize(pd.read_json("runs.json").to_dict("records"))
        assert list(frame["outcome.kind"]) == ["success", "success", "failure"]
        assert frame["labels.note"][0] == NOTE
        asked = "sum(last_gauges.loss), max(labels.note), min(memory.peak_bytes) > 0"
    assert duckdb.sql(f"select {asked} from 'runs.{form}'").fetchall() == [(-0.499, NOTE, True)]
    counts = duckdb.sql(f"""select "group", count, failed from 'groups.{form}'""").fetchall()
    assert counts == [("a", 2, 0), ("false", 1, 1)]
