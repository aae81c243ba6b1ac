"""The marking of trainers where the frameworks are absent, or are not as expected."""

import inspect
import pickle
import textwrap
import traceback
from pathlib import Path

import pytest

from jobgauge import _native
from jobs import alone, recorded

# Its trainer has no callback handler, and most methods are missing.
OTHER_VERSION = """
    class Trainer:
        def train(self, steps):
            return steps + 1
        evaluate = staticmethod(lambda: "evaluated")
"""
TRAIN = """
    from transformers.trainer import Trainer
    print(Trainer().train(1), Trainer().evaluate(), type(Trainer.train).__name__)
"""


@pytest.fixture
def other_version():
    Path("transformers").mkdir()
    Path("transformers/__init__.py").write_text("class TrainerCallback: pass")
    Path("transformers/trainer.py").write_text(textwrap.dedent(OTHER_VERSION))


@pytest.mark.usefixtures("other_version")
def test_a_version_with_other_internals_runs_unharmed():
    found, done = recorded(TRAIN, "--python", "-q")
    assert (done.stdout, done.stderr, found["phases"]) == ("2 evaluated observed\n", "", [])


@pytest.mark.usefixtures("other_version")
def test_a_callback_says_what_such_a_version_lacks():
    done = alone("    import jobgauge.transformers as t; t.JobgaugeCallback()" + TRAIN)
    assert done.stdout == "2 evaluated observed\n"
    assert "job.py" in done.stderr
    assert "this version lacks Trainer._inner_training_loop" in done.stderr


@pytest.mark.usefixtures("other_version")
def test_importing_jobgauge_changes_no_trainer():
    _, done = recorded("    import jobgauge, jobgauge.transformers" + TRAIN)
    assert done.stdout == "2 evaluated function\n"


@pytest.mark.usefixtures("other_version")
def test_nothing_is_imported_for_a_job_without_a_trainer():
    code = "print([name for name in sys.modules if 'transformers' in name or 'trainers' in name])"
    assert recorded(code, "--python")[1].stdout == "[]\n"


@pytest.mark.usefixtures("other_version")
def test_a_failed_import_prints_what_it_always_does():
    Path("transformers/trainer.py").write_text(
        "import warnings; warnings.warn('old', None, 2); 1/0"
    )
    assert recorded(TRAIN, "--python", "-q")[1].stderr == alone(TRAIN).stderr


@pytest.mark.parametrize("name", ["transformers", "lightning"])
def test_a_missing_framework_is_named(name):
    done = alone(f"from jobgauge.{name} import JobgaugeCallback; JobgaugeCallback()")
    assert done.stderr.endswith(f"ImportError: jobgauge.{name} needs {name}: pip install {name}\n")


def test_the_callback_is_lightnings_also_if_it_was_imported_first():
    Path("pytorch_lightning.py").write_text("class Callback: pass")
    done = alone("""
        import inspect, pickle, jobgauge
        early = dict(inspect.getmembers(dict(inspect.getmembers(jobgauge))["lightning"]))
        made = early["JobgaugeCallback"]
        assert "pytorch_lightning" not in sys.modules
        from pytorch_lightning import Callback
        from jobgauge.lightning import JobgaugeCallback as named
        copy = pickle.loads(pickle.dumps(made()))
        print(named is made, issubclass(named, Callback), isinstance(copy, named))
    """)
    assert done.stdout == "True True True\n", done.stderr


class Divider:
    def divide(self, by: int = 1):
        """Twelve."""
        return 12 // by


def test_an_observed_method_is_the_method(monkeypatch):
    seen, original = [], Divider.divide

    def before(_, **keywords):
        seen.append(keywords)
        return seen.append

    monkeypatch.setattr(Divider, "divide", _native.observed(original, before))
    assert Divider().divide(by=4) == 3
    with pytest.raises(ZeroDivisionError) as caught:
        Divider().divide(by=0)
    assert seen == [{"by": 4}, None, {"by": 0}, caught.value]
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][1:] == ["divide"]
    assert str(inspect.signature(Divider().divide)) == "(by: int = 1)"
    assert inspect.getsource(Divider.divide) == inspect.getsource(original)
    assert (Divider.divide.__doc__, Divider.divide.__module__) == ("Twelve.", __name__)
    assert b"jobgauge" not in pickle.dumps(Divider.divide)
    assert pickle.loads(pickle.dumps(Divider().divide))() == 12


@pytest.mark.parametrize("is_after", [False, True])
def test_an_observers_mistake_is_hidden_but_not_a_signal_handlers_exception(is_after):
    def observed(error):
        def fail(*_):
            raise error

        return _native.observed(Divider.divide, (lambda *_: fail) if is_after else fail)

    assert observed(AttributeError)(None, 4) == 3
    with pytest.raises(ZeroDivisionError):
        observed(AttributeError)(None, 0)
    for error in (TimeoutError, KeyboardInterrupt):
        with pytest.raises(error):
            observed(error)(None, 4)
