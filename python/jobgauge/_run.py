"""Tracks a block of Python code, with all the processes that it starts."""

import os
from collections.abc import Callable, Mapping, Sequence

from . import _background, _native
from ._recorder import Alert, Listener, Recorder
from ._typing import Any

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._log_to.tracked import Logging
    from ._recording import Recording


class _Forwarder(Listener):
    def __init__(self, callback: Callable[[Alert], object]) -> None:
        self._callback = callback

    def on_alert(self, alert: Alert) -> None:
        _background.run_callback(self._callback, alert)


class Run:
    """What `track` returns. It records from then until `stop`, or the end of its `with`."""

    def __init__(
        self, recorder: Recorder, has_callback: bool, logging: "Logging | None" = None
    ) -> None:
        self._recorder = recorder
        self._has_callback = has_callback
        self._logging = logging

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop(error)

    def __repr__(self) -> str:
        if self._recorder.is_running:
            return f"<jobgauge.Run: running, in {self.path!r}>"
        summary = self._recorder.last_summary()
        if not summary or summary["memory"]["peak_bytes"] is None:
            return f"<jobgauge.Run: in {self.path!r}>"
        return (
            f"<jobgauge.Run: {summary['outcome']['kind']} after "
            f"{_native.format_duration(summary['wall_seconds'])}, "
            f"peak {_native.format_size(summary['memory']['peak_bytes'])}, in {self.path!r}>"
        )

    def __str__(self) -> str:
        """The text of `jobgauge report`: of the run so far, if it goes on."""
        return str(self._stored())

    @property
    def path(self) -> str:
        return self._recorder.path or ""

    def stop(self) -> None:
        self._stop(None)

    def summary(self) -> dict[str, Any]:
        """The same as `jobgauge report --json`: of the run so far, if it goes on."""
        summary = self._recorder.summary()
        return self._stored(store_first=False).summary() if summary is None else summary

    def to_pandas(self) -> Any:
        """Every sample so far. See `Recording.to_pandas`."""
        return self._stored().to_pandas()

    def to_html(self) -> str:
        """The page of `jobgauge report --html`: of the run so far, if it goes on."""
        return self._stored().to_html()

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes that page. See `Recording.save_html`."""
        self._stored().save_html(path)

    def _repr_html_(self) -> str:
        return self._stored()._repr_html_()

    def _stored(self, store_first: bool = True) -> "Recording":
        from ._recording import Recording

        if store_first:
            self._recorder.store()
        return Recording(self.path)

    def _stop(self, error: BaseException | None) -> None:
        self._recorder.stop(error)
        if self._has_callback:
            _background.drain()
        if self._logging:
            self._logging.finish()


def _option_text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise TypeError(f"{name} must be a number or a str, not {type(value).__name__}")
    return f"{value:f}" if isinstance(value, float) else str(value)


def _label_option(key: object, value: object) -> str:
    if "=" in str(key):
        raise ValueError(f"labels: the key {key!r} must not contain '='")
    return f"--label={key}={value}"


def track(
    output: str | os.PathLike[str] | None = None,
    *,
    interval: float | str | None = None,
    overwrite: bool = False,
    memory_limit: int | str | None = None,
    time_limit: float | str | None = None,
    gpus: int | str | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    on_alert: Callable[[Alert], object] | None = None,
    stacks: bool = True,
    name: str | None = None,
    labels: Mapping[str, object] | None = None,
    log_to: str | Sequence[str] | None = None,
) -> Run:
    """Starts recording this process and its descendants.

    The arguments are the flags of `jobgauge run`, and take the same texts, or seconds and bytes.
    `labels` may have any values, which are kept as text. `stacks=False` is `--no-stacks`.
    `on_alert` is called on a thread of ours. A wrong value raises ValueError.
    `log_to` is "mlflow", "wandb" or "tensorboard:DIR", or a list of those. If a tracker's library
    is missing, it raises ImportError.
    """
    if on_alert is not None and not callable(on_alert):
        raise TypeError("on_alert must be a function that takes an alert")
    if not isinstance(thresholds, (Mapping, type(None))):
        raise TypeError('thresholds must be a mapping, such as {"memory-warning": "70%"}')
    if not isinstance(labels, (Mapping, type(None))):
        raise TypeError('labels must be a mapping, such as {"lr": 0.01}')
    given = {
        "name": name,
        "output": None if output is None else os.path.abspath(os.path.expanduser(output)),
        "interval": interval,
        "memory-limit": f"{memory_limit}B" if type(memory_limit) is int else memory_limit,
        "time-limit": f"{time_limit:f}s" if type(time_limit) in (int, float) else time_limit,
        "gpus": gpus,
    }
    options = [
        f"--{key}={_option_text(key, value)}" for key, value in given.items() if value is not None
    ]
    options += [
        f"--threshold={key}={_option_text(key, to)}" for key, to in (thresholds or {}).items()
    ]
    options += [_label_option(key, value) for key, value in (labels or {}).items()]
    options += ["--overwrite"] if overwrite else []
    options += [] if stacks else ["--no-stacks"]
    logging = None
    if log_to is not None:
        from ._log_to.tracked import Logging

        logging = Logging(log_to)
        options += logging.recorder_options()
    recorder = Recorder(options, listener=_Forwarder(on_alert) if on_alert else None)
    recorder.start()
    if logging:
        logging.start(recorder)
    return Run(recorder, has_callback=on_alert is not None, logging=logging)
