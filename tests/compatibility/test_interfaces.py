"""The flags, symbols, metrics and Python signatures that programs are written against."""

import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys

from harness import ROOT, jobgauge
from pins import hold

sys.path.insert(0, str(ROOT / "build/python"))


def flags():
    listed = jobgauge("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    yield from (flag for flag in ("-V", "--version") if jobgauge(flag).stdout[:9] == "jobgauge ")
    usage = jobgauge("mark", "--help").stdout.partition("\n")[0].partition(" mark ")[2]
    yield from (f"mark {verb}" for verb in re.findall(r"(?:^|[]|] )([a-z]+)", usage))
    for command in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield command
        options = jobgauge(command, "--help").stdout.partition("Options:\n")[2]
        rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)( \S)?", options, re.MULTILINE)
        for letter, word, value in rows:
            for flag in filter(None, (letter, word)):
                yield f"{command} {flag}{' VALUE' if value else ''}"


def test_flags():
    hold("flags.txt", flags())


def test_symbols():
    table = ["nm", "-D", "--defined-only", "--format=just-symbols", ROOT / "build/libjobgauge.so.1"]
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/jobgauge.h").read_text(), flags=re.DOTALL)
    declared = re.findall(r"\w[\w *]*jobgauge_\w+\(.*?\)", header)
    exported = subprocess.check_output(table, text=True).split()
    assert len(declared) == len(exported)
    hold("symbols.txt", declared + exported)


def test_metrics():
    metrics = json.loads(jobgauge("info", "--metrics", "--json").stdout)
    hold("metrics.txt", (f"{each['name']} {each['unit']} {each['kind']}" for each in metrics))


def test_the_reference_is_the_table():
    page = ROOT / "docs/reference/metrics.md"
    assert page.read_text().endswith(jobgauge("info", "--metrics").stdout)


def describe(name, function):
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return name
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return name + re.sub(r"<[^>]*>", "...", str(inspect.Signature(bare)))


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("jobgauge")


def members(name, kind):
    for base in filter(is_ours, kind.__mro__):
        for member in [*vars(base), *vars(base).get("__annotations__", ())]:
            if not member.startswith("_") or member in ("__enter__", "__call__", "_repr_html_"):
                thing = getattr(kind, member, None)
                shown = f"{name}.{member}"
                yield describe(shown, thing) if inspect.isroutine(thing) else shown


def python_names():
    package = importlib.import_module("jobgauge")
    found = [module.name for module in pkgutil.walk_packages(package.__path__, "jobgauge.")]
    for home in ["jobgauge", *(name for name in found if "._" not in name)]:
        module = importlib.import_module(home)
        if getattr(module, "__all__", None) == []:
            yield home  # to import it is all that it offers
        own = [
            key for key, thing in vars(module).items() if getattr(thing, "__module__", "") == home
        ]
        for key in getattr(module, "__all__", own):
            thing, name = getattr(module, key), f"{home}.{key}"
            if key.startswith("_"):
                continue
            yield describe(name, thing) if is_ours(thing) else name
            if inspect.isclass(thing):
                yield from members(name, thing)


def has_only_more_options(line, pin):
    added = line.removeprefix(pin.removesuffix(")")).removesuffix(")")
    if not pin.endswith(")") or len(added) >= len(line) - 1:
        return False
    parameters = (added if pin.endswith("()") else added.removeprefix(", ")).split(", ")
    return (pin.endswith("()") or added.startswith(", ")) and all(
        "=" in parameter or parameter.startswith("*") for parameter in parameters
    )


def test_python():
    hold("python.txt", python_names(), has_only_more_options)


def test_the_names_in_experiment_trackers():
    names = importlib.import_module("jobgauge._log_to.names").NAMES
    hold("trackers.txt", [" ".join(row) for row in names.values()])


def test_what_counts_as_a_break_in_python():
    assert has_only_more_options("f(a, b=1, *, c=2)", "f(a, b=1)")
    assert has_only_more_options("f(a=1)", "f()")
    for broken in ("f(a, b=1, *, c)", "f(a, b=10)", "f(b=1, a=2)", "f(a)", "g(a, b=1)"):
        assert not has_only_more_options(broken, "f(a, b=1)")
