"""gpu-tracker's command line: `python -m jobgauge.usage -e "python train.py"`."""

import argparse
import contextlib
import inspect
import json
import os
import pickle
import shlex
import signal
import sys
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from .. import _checks
from . import SubTrackingAnalyzer, Tracker, TrackingComparison, __version__, _launch
from ._columns import BYTES_IN, SECONDS_IN
from ._gpus import BRANDS
from ._outputs import check_place
from ._reports import STATISTICS
from ._text import parse_object, read_text

_FORMATS = ("text", "json", "pickle")
_TRACKER_KEYS = [key for key in inspect.signature(Tracker).parameters if key != "process_id"]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"jobgauge.usage: {message}\nTry '{self.prog} --help'.\n")


def _add_output(parser: argparse.ArgumentParser, default: object = argparse.SUPPRESS) -> None:
    parser.add_argument(
        "-o", "--output", default=default, metavar="FILE", help="the result's file; default: stdout"
    )
    parser.add_argument("-f", "--format", default=default, choices=_FORMATS, help="default: text")


def _add_sub_track(parser: argparse.ArgumentParser) -> None:
    tasks = parser.add_subparsers(dest="task", required=True)
    combine = tasks.add_parser("combine", help="join the sub-tracking files of several processes")
    combine.add_argument("--stf", required=True, metavar="FILE", help="the new file")
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    combine.add_argument("-p", required=True, metavar="PATH", help="files, or a folder", **many)
    analyze = tasks.add_parser("analyze", help="tell what each block of code used")
    analyze.add_argument("--tf", required=True, metavar="FILE", help="the tracking file")
    analyze.add_argument("--stf", required=True, metavar="FILE", help="the sub-tracking file")
    _add_output(analyze)
    compare = tasks.add_parser("compare", help="rank runs by the results of analyze")
    compare.add_argument("-m", default=[], metavar="NAME=FILE", help="pickled or JSON", **many)
    compare.add_argument("--stat", choices=STATISTICS, help="default: mean")
    compare.add_argument("--cconfig", metavar="FILE", help="JSON with file_path_map and statistic")
    _add_output(compare)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="python -m jobgauge.usage",
        description="Measure a command's memory, CPU, GPU and time, as gpu-tracker does.",
    )
    add = parser.add_argument
    add("-v", "--version", action="version", version=__version__)
    add("-e", "--execute", metavar="COMMAND", help="with its arguments, quoted as for a shell")
    _add_output(parser, None)
    add("--tconfig", metavar="FILE", help="JSON with arguments of Tracker; flags win over it")
    add("--st", dest="sleep_time", type=float, metavar="SECONDS", help="interval; default: 1")
    add("--ru", dest="ram_unit", choices=BYTES_IN, metavar="UNIT", help=", ".join(BYTES_IN))
    add("--gru", dest="gpu_ram_unit", choices=BYTES_IN, metavar="UNIT", help="as --ru, for GPUs")
    add("--tu", dest="time_unit", choices=SECONDS_IN, metavar="UNIT", help=", ".join(SECONDS_IN))
    add("--nec", dest="n_expected_cores", type=int, metavar="CORES", help="default: the job's")
    add("--guuids", dest="gpu_uuids", metavar="UUID,...", help="default: the job's GPUs")
    add("--gb", dest="gpu_brand", choices=BRANDS, help="default: the first that is found")
    add("--tf", dest="tracking_file", metavar="FILE", help="a .csv or .sqlite of every sample")
    add("--overwrite", action="store_true", default=None, help="replace that file if it exists")
    add("--disable-logs", action="store_true", default=None, help="print no warnings")
    commands = parser.add_subparsers(dest="command")
    _add_sub_track(commands.add_parser("sub-track", help="combine, analyze or compare"))
    return parser


def _config(path: str | None, keys: Collection[str]) -> dict[str, Any]:
    config = {} if path is None else parse_object(read_text(path), path)
    for key, value in config.items():
        _checks.choice(f"{path}: each key", key, keys)
        if key in ("overwrite", "disable_logs") and value not in (True, False, None):
            raise ValueError(f"{path}: {key} must be true or false, not {value!r}")
    return {key: value for key, value in config.items() if value is not None}


def _check_output(path: str | None, *inputs: str | None) -> None:
    if path is None:
        return
    check_place("--output", path)
    if not os.access(path if os.path.exists(path) else os.path.dirname(path) or ".", os.W_OK):
        raise PermissionError(f"--output: {path} cannot be written")
    if any(other and os.path.realpath(other) == os.path.realpath(path) for other in inputs):
        raise ValueError(f"--output would replace {path}, which this command also uses")


def _emit(result: Any, given: argparse.Namespace) -> None:
    if given.format == "pickle":
        content = pickle.dumps(result)
    elif given.format == "json":
        without_nan = json.loads(json.dumps(result.to_json()), parse_constant=lambda _: None)
        content = json.dumps(without_nan, indent=1).encode()
    else:
        content = str(result).encode(errors="backslashreplace")
    is_stdout = given.output is None
    with open(1 if is_stdout else given.output, "wb", closefd=not is_stdout) as file:
        file.write(content + b"\n" if is_stdout and given.format != "pickle" else content)


def _execute(given: argparse.Namespace) -> int:
    try:
        command = shlex.split(given.execute)
    except ValueError as error:
        raise ValueError(f"--execute: {str(error).lower()}") from None
    if not command:
        raise ValueError("--execute: the command is empty")
    settings = _config(given.tconfig, _TRACKER_KEYS)
    settings |= {k: v for k in _TRACKER_KEYS if (v := getattr(given, k, None)) is not None}
    if isinstance(uuids := settings.get("gpu_uuids"), str):
        settings["gpu_uuids"] = uuids.replace(",", " ").split()
    for key, kind in ("sleep_time", float), ("n_expected_cores", int):
        if isinstance(text := settings.get(key), str):
            with contextlib.suppress(ValueError):  # Tracker then says what it wants.
                settings[key] = kind(text)
    try:
        tracker = Tracker(**settings)
    except (TypeError, ValueError) as error:
        source = f" (from a flag or {given.tconfig})" if given.tconfig else ""
        raise ValueError(f"{error}{source}") from None
    _check_output(given.output, settings.get("tracking_file"), given.tconfig)
    status = _launch.run(command, tracker)
    with contextlib.suppress(OSError):
        os.write(2, f"jobgauge.usage: the command ended with status code: {status}\n".encode())
    try:
        _emit(tracker, given)
    except OSError as error:
        print(f"jobgauge.usage: cannot write the result: {error}\n{tracker}", file=sys.stderr)
        status = status or 1
    return status if status >= 0 else 128 - status


def _combine(given: argparse.Namespace) -> None:
    analyzer = SubTrackingAnalyzer(None, given.stf)
    paths = given.p
    if len(paths) == 1 and os.path.isdir(folder := paths[0]):
        names = [name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        paths = [os.path.join(folder, name) for name in names]
    analyzer.combine_sub_tracking_files(paths)


def _analyze(given: argparse.Namespace) -> None:
    _check_output(given.output, given.tf, given.stf)
    _emit(SubTrackingAnalyzer(given.tf, given.stf).sub_tracking_results(), given)


def _compare(given: argparse.Namespace) -> None:
    config = _config(given.cconfig, ("file_path_map", "statistic"))
    runs = config.get("file_path_map", {})
    if not isinstance(runs, dict):
        raise ValueError(f"{given.cconfig}: file_path_map must map names to files")
    named = [word.partition("=") for word in given.m]
    for name, _, path in named:
        if not name or not path:
            raise ValueError(f"-m takes NAME=FILE, not {name or path!r}")
        if sum(name == other for other, _, _ in named) > 1:
            raise ValueError(f"-m names two runs {name!r}")
        runs[name] = path
    if not runs:
        raise ValueError("name the runs to compare, with -m NAME=FILE or --cconfig")
    comparison = TrackingComparison(runs)
    _check_output(given.output, *runs.values())
    statistic = given.stat or config.get("statistic", "mean")
    _checks.choice(f"{given.cconfig}: statistic", statistic, STATISTICS)
    _emit(comparison.compare(statistic), given)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    given = parser.parse_args(arguments)
    if (given.execute is None) == (given.command is None):
        parser.error("give either --execute or sub-track")
    try:
        if given.command is None:
            return _execute(given)
        {"combine": _combine, "analyze": _analyze, "compare": _compare}[given.task](given)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ImportError, OSError, RuntimeError, TypeError, ValueError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(f"jobgauge.usage: {cause}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
