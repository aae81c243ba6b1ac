"""Analysing and comparing tracking files, whoever wrote or saved them."""

import codecs
import csv
import json
import math
import os
import pickle
import re
import sys
from pathlib import Path

import pytest

from jobgauge.usage import SubTrackingAnalyzer, TrackingComparison
from jobgauge.usage._columns import STATIC, TIMEPOINT
from jobgauge.usage._storage import database
from jobgauge.usage._text import parse_object, read_text
from scenarios import shared

T0 = 1_745_449_600.25
HEADER = "process_id,code_block_name,position,timestamp\n"


def flat(tree, path=()):
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    found = {}
    for key, value in items:
        is_leaf = not isinstance(value, (dict, list))
        found |= {(*path, key): value} if is_leaf else flat(value, (*path, key))
    return found


def write_run(blocks=(("load", 0, 2), ("fit", 3, 4)), scale=1.5):
    """Five samples, a second apart, of which the nth has n * scale in every float column."""
    rows = [STATIC, ["gigabytes", "gigabytes", "hours", 67.25, 16.376, 12, 12, 1, 1], TIMEPOINT]
    for n in range(5):
        rows.append([*(n if kind is int else n * scale for kind in TIMEPOINT.values())][:-1])
        rows[-1].append(T0 + n)
    Path("t.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    lines = [f"7,{name},0,{T0 + start}\n7,{name},1,{T0 + stop}\n" for name, start, stop in blocks]
    Path("s.csv").write_text(HEADER + "".join(lines))


def analysed():
    return SubTrackingAnalyzer("t.csv", "s.csv").sub_tracking_results()


def pairs(rows):
    Path("s.csv").write_text(HEADER + "".join(f"7,x,{at},{time}\n" for at, time in rows))
    return SubTrackingAnalyzer(None, "s.csv").load_timestamp_pairs("x")


def saved(name, **run):
    write_run(**run)
    Path(name).write_bytes(pickle.dumps(analysed()))
    return name


@pytest.mark.parametrize("kind", ["csv", "sqlite"])
def test_the_files_of_gpu_tracker_give_its_results(kind):
    folder = shared("gpu-tracker")
    analyzer = SubTrackingAnalyzer(folder / f"tracking.{kind}", folder / f"sub-tracking.{kind}")
    results = analyzer.sub_tracking_results()
    ours, theirs = flat(results.to_json()), flat(json.loads((folder / "results.json").read_text()))
    assert list(ours) == list(theirs)
    for key, value in theirs.items():
        assert ours[key] == (value if isinstance(value, str) else pytest.approx(value, 1e-9)), key
    assert str(results) == (folder / "results.txt").read_text()


@pytest.mark.parametrize("name", ["invalid1.csv", "invalid2.csv"])
def test_its_invalid_files_are_refused(name):
    analyzer = SubTrackingAnalyzer(None, shared("gpu-tracker") / name)
    with pytest.raises(ValueError, match=r"in process 1723811, 'X' stops at .* with no start"):
        analyzer.load_timestamp_pairs("X")


def test_a_sample_counts_once_and_the_ends_count():
    write_run([("a", 0, 2), ("a", 2, 3), ("a", 3.25, 3.5)])
    analyzer = SubTrackingAnalyzer("t.csv", "s.csv")
    (block,) = analyzer.sub_tracking_results().code_block_results
    assert (block.num_timepoints, block.num_calls, block.num_non_empty_calls) == (4, 3, 2)
    assert block.compute_time["total"] == 3.25
    assert block.resource_usage["mean"]["main_ram"] == 2.25
    assert block.resource_usage["std"]["main_n_threads"] == pytest.approx(math.sqrt(1.25))
    assert list(analyzer.load_timepoints([(T0 + 3, T0 + 9)])["main_ram"]) == [4.5, 6]
    assert analyzer.overall_timepoint_results()["max"]["main_ram"] == 6
    assert analyzer.read_static_data()["system_core_count"] == 12


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0, 1), (0, 2), (1, 3), (0, 4), (1, 5), (1, 6)], [(1, 6), (2, 3), (4, 5)]),
        ([(0, 1), (1, 2), (0, 3)], [(1, 2)]),
        ([(0, 1), (0, 2), (1, 3)], [(2, 3)]),
        ([(1, 3), (0, 2), (1, 2), (0, 1)], [(1, 2), (2, 3)]),
        ([(1, 1), (0, 1)], [(1, 1)]),
    ],
    ids=["recursion", "killed", "killed in recursion", "tied and reversed", "instant"],
)
def test_pairing(rows, expected):
    assert pairs(rows) == expected


def test_a_block_that_never_ended_has_no_figures():
    write_run()
    Path("s.csv").write_text(f"{HEADER}7,x,0,{T0}\n")
    (block,) = analysed().code_block_results
    assert (block.num_calls, block.compute_time["total"]) == (0, 0)
    assert math.isnan(block.resource_usage["max"]["main_ram"])


def german(text):
    return text.replace(",", ";").replace(".", ",")


def quoted(text):
    return re.sub(r"[^,\n]+", r'"\g<0>"', text)


SAVED_AS = {
    "bom and crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16 and tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "big-endian utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "padded by a crash": lambda text: text.encode() + bytes(100),
    "german": lambda text: f"sep=;\n{german(text)}".encode("cp1252"),
    "thousands": lambda text: german(text).replace("1745449", "1.745.449.").encode(),
    "quoted": lambda text: quoted(text).encode(),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ",").encode(),
    "blank and padded": lambda text: text.replace("\n", ",,,\n\n,,,,\n").encode(),
    "spaces": lambda text: text.replace(",", " , ").encode(),
    "title": lambda text: f"Run of Monday\n\n{text}".rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_that_went_through_a_spreadsheet(form):
    write_run([("café", 0, 2)])
    expected = analysed().to_json()
    for path in map(Path, ("t.csv", "s.csv")):
        path.write_bytes(SAVED_AS[form](path.read_text()))
    assert analysed().to_json() == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_short_file_keeps_its_few_accents(encoding):
    for name in "é", "año", "größe", "naïve prétraitement", "ação", "€5", "µs", "coding: latin-1 é":
        Path("s.csv").write_bytes(f"{HEADER}7,{name},0,{T0}\n".encode(encoding))
        assert SubTrackingAnalyzer(None, "s.csv").load_code_block_names() == [name]
        Path("c.json").write_bytes(f'{{"tracking_file": "{name}.csv"}}'.encode(encoding))
        assert parse_object(read_text("c.json"), "c.json") == {"tracking_file": f"{name}.csv"}


def test_without_charset_normalizer_the_error_names_it(monkeypatch):
    write_run()
    monkeypatch.setitem(sys.modules, "charset_normalizer", None)
    with pytest.raises(ImportError, match=r"t\.csv needs .*: pip install charset-normalizer"):
        analysed()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("PK\x03\x04\x14\0\0\0\x08\0!", "is not text.*workbook"),
        (HEADER.encode("utf-16-be").decode(), "UTF-16 with a byte-order mark"),
        ("a,b\n1,2\n", "not a sub-tracking file"),
        ("process_id,code_block_name,timestamp\n", "no column position"),
        (HEADER + "7,x,0,1.74545E+09\n", "line 2: timestamp '1.74545E\\+09' was rounded"),
        (HEADER + "7,x,0,1745449600,25\n", "line 2 has more cells"),
        (HEADER + '7,x,0,"1,250"\n', "decimal mark or a thousands separator"),
        (HEADER + "7,x,0,174.544.960.025\n", "took its decimal point"),
        (HEADER + "7,x,0,1745449600250\n", "line 2: timestamp .* must be seconds"),
        (HEADER + "7,x,0,nan\n", "is not a number"),
        (HEADER + "7,x,,5\n", "position '' is empty"),
        (HEADER + "7,x,2,5\n", "0 for a start or 1 for a stop"),
    ],
)
def test_what_cannot_be_read_is_named(content, cause):
    Path("s.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        SubTrackingAnalyzer(None, "s.csv").load_code_block_names()


def test_a_last_row_that_is_cut_short_is_left_out(caplog):
    write_run()
    Path("t.csv").write_text(Path("t.csv").read_text()[:-40])
    assert analysed().overall["max"]["main_ram"] == 4.5
    assert "line 8 is cut short" in caplog.text


def test_reading_a_database_creates_none():
    with pytest.raises(FileNotFoundError):
        SubTrackingAnalyzer(None, "s.sqlite").load_code_block_names()
    assert os.listdir() == []
    Path("s.sqlite").write_text(HEADER * 9)
    with pytest.raises(ValueError, match="not a database"):
        SubTrackingAnalyzer(None, "s.sqlite").load_code_block_names()


def test_combining():
    Path("a.csv").write_text(HEADER + "1,x,0,1.5\n")
    Path("b.csv").write_text(german(HEADER + "2,y,0,2.5\n"))
    Path("bad.csv").write_text("words")
    analyzer = SubTrackingAnalyzer(None, "all.csv")
    for files, cause in [
        (["a.csv", "b.sqlite"], "same extension"),
        (["a.csv", "./a.csv"], "twice"),
        (["a.csv", "bad.csv"], "bad.csv is not a sub-tracking file"),
    ]:
        with pytest.raises(ValueError, match=cause):
            analyzer.combine_sub_tracking_files(files)
    analyzer.combine_sub_tracking_files(["a.csv", "b.csv"])
    with open("all.csv") as file:
        assert list(csv.reader(file))[1:] == [["1", "x", "0", "1.5"], ["2", "y", "0", "2.5"]]
    with pytest.raises(ValueError, match="exists already"):
        analyzer.combine_sub_tracking_files(["a.csv"])


def test_combining_databases_under_an_awkward_name():
    target = "it's 100%?#.sqlite"
    source = shared("gpu-tracker") / "sub-tracking.sqlite"
    SubTrackingAnalyzer(None, target).combine_sub_tracking_files([source])
    assert os.listdir() == [target]
    with database(target, "ro") as ours, database(source, "ro") as theirs:
        assert [*ours.execute("SELECT * FROM data")] == [*theirs.execute("SELECT * FROM data")]


def test_comparison_ranks_runs_and_follows_moved_blocks(caplog):
    slow = saved("slow.pkl", blocks=[("a.py:9", 0, 3), ("a.py:10", 3, 4)], scale=3.0)
    write_run([("a.py:12", 0, 1), ("a.py:100", 2, 4)])
    Path("fast.json").write_text(json.dumps(analysed().to_json()))
    comparison = TrackingComparison({"slow": slow, "fast": "fast.json"})
    found = comparison.compare("max").to_json()
    assert list(found["overall_resource_usage"]["main_ram"].items()) == [("fast", 6), ("slow", 12)]
    assert found["code_block_compute_time"] == {
        "a.py:12 -> a.py:9": {"fast": 1, "slow": 3},
        "a.py:10 -> a.py:100": {"slow": 1, "fast": 2},
    }
    assert "has moved" in caplog.text
    assert comparison.results_map["slow"].code_block_results[0].name == "a.py:9"
    with pytest.raises(ValueError, match="min, max, mean, std"):
        comparison.compare("median")


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        ([("load", 0, 1)], r"only one has \['fit'\]"),
        ([("load", 0, 1), ("eval", 1, 2)], "not match"),
    ],
)
def test_runs_with_other_blocks_are_refused(blocks, cause):
    with pytest.raises(ValueError, match=cause):
        TrackingComparison({"a": saved("a.pkl"), "b": saved("b.pkl", blocks=blocks)})


def test_a_pickle_runs_nothing():
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("a.pkl").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(ValueError, match=r"posix\.mkdir, which is not allowed"):
        TrackingComparison({"a": "a.pkl"})
    assert not Path("made").exists()


def test_what_is_no_result_is_refused():
    whole = Path(saved("a.pkl")).read_bytes()
    assert pickle.loads(whole).to_json() == analysed().to_json()
    as_json = json.dumps(analysed().to_json()).encode()
    for content, cause in [
        (b"", "is empty"),
        (whole[:-30], "truncated"),
        (pickle.dumps([1]), "list"),
        (b'{"overall": {}}', "no key 'code_block_results'"),
        (b"Overall:\n", "line 1: invalid JSON at 'Overall"),
        (as_json.replace(b"6.0", b'"6,0"'), "the max of main_ram is '6,0', not a number"),
        (as_json.replace(b"main_ram", b"ram"), "'ram' is not a measurement"),
        (as_json.replace(b'"load"', b"null"), "name is not a string"),
    ]:
        Path("a.pkl").write_bytes(content)
        with pytest.raises(ValueError, match=f"holds no results.*{cause}"):
            TrackingComparison({"a": "a.pkl"})
