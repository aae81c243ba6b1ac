"""The phases of a training run, and its steps per second, whatever the framework."""

from contextvars import ContextVar
from time import perf_counter

from .._native import gauge, open_phases, phase
from .observing import After

# The rate is a mean over at least this long. Single steps vary, and on a GPU they overlap.
_WINDOW_SECONDS = 1.0


def _begin(name: str, **metadata: object) -> phase | None:
    """None if the job's own mark, or a method further out, has begun that phase."""
    return None if name in open_phases() else phase(name, metadata).__enter__()


def _end(begun: phase | None, error: BaseException | None) -> None:
    if begun:
        kind, traceback = (None, None) if error is None else (type(error), error.__traceback__)
        begun.__exit__(kind, error, traceback)


class Training:
    """One run of a training loop. Its clock runs in epochs, but not in their interludes."""

    def __init__(self, trainer: object, has_gauge: bool) -> None:
        self.trainer = trainer
        self.epoch_number: int | None = None
        self.step_number = 0
        self._has_gauge = has_gauge
        self._epoch: phase | None = None
        self.step: phase | None = None
        self._is_in_epoch = False
        self._marks_steps: bool | None = None  # unknown until the first step's hooks have run
        self._is_step_done = False
        self._pauses = 1
        self._paused_at = perf_counter()
        self._window_start = 0.0
        self._window_steps = -1  # The first step only starts the clock: it compiles and allocates.
        self._window_seconds = 0.0
        self._has_published = False

    def pause(self) -> None:
        if not self._pauses:
            self._paused_at = perf_counter()
        self._pauses += 1

    def resume(self) -> None:
        self._pauses -= 1
        if not self._pauses:
            self._window_start += perf_counter() - self._paused_at

    def begin_epoch(self, error: BaseException | None = None) -> None:
        if error is None:
            self.end_epoch()
            self._epoch = _begin("epoch", number=self.epoch_number)
            self._is_in_epoch = True
            self.resume()

    def end_epoch(self, error: BaseException | None = None) -> None:
        self.end_step(error)
        _end(self.step, error)
        _end(self._epoch, error)
        self.step = self._epoch = None
        if self._is_in_epoch:
            self._is_in_epoch = False
            self.pause()

    def awaits_step(self) -> bool:
        """Whether a step may begin before its hooks. The first may not, since a hook may begin the
        job's own `step`, and a phase cannot be taken back."""
        return self.step is None and not self._pauses and self._marks_steps is True

    def begin_step(self, error: BaseException | None = None) -> None:
        """Does nothing in a step whose gradients are still accumulating."""
        if self._marks_steps is None:  # too slow to ask at each step
            self._marks_steps = "step" not in open_phases()
        if self._marks_steps and self.step is None and error is None:
            self.step = phase("step", number=self.step_number).__enter__()

    def finish_optimizing(self, error: BaseException | None = None) -> None:
        """Only the hooks at the step's end remain."""
        self._is_step_done = error is None

    def end_step(self, error: BaseException | None = None) -> None:
        """Does nothing until the optimizer has stepped."""
        if not self._is_step_done:
            return None
        self._is_step_done = False
        step, self.step = self.step, None
        if error is not None:
            return _end(step, error)
        if step is not None:
            step.__exit__(None, None, None)
        self._window_steps += 1
        if self._window_steps == 0:
            self._window_start = perf_counter()
        self._window_seconds = perf_counter() - self._window_start
        if self._window_seconds >= _WINDOW_SECONDS:
            self._publish()
        return None

    def _publish(self) -> None:
        if self._has_gauge and self._window_steps > 0 and self._window_seconds > 0:
            gauge("steps_per_second", self._window_steps / self._window_seconds)
        self._has_published = True
        self._window_start += self._window_seconds
        self._window_steps = 0

    def end(self, error: BaseException | None) -> None:
        self.end_epoch(error)
        if not self._has_published:
            self._publish()


# Of this thread. None also while a trainer that is not marked runs inside one that is.
_current: ContextVar[Training | None] = ContextVar("jobgauge.training", default=None)
current = _current.get


def begin_training(trainer: object, *, is_marked: bool, has_gauge: bool) -> After:
    """The steps of a trainer inside another, such as a linear probe, are not the job's steps."""
    outer = current()
    is_own = is_marked and (outer is None or outer.trainer is trainer)
    training = Training(trainer, has_gauge) if is_own else None
    _current.set(training)
    if outer:
        outer.pause()

    def end(error: BaseException | None) -> None:
        _current.set(outer)
        if outer:
            outer.resume()
        if training:
            training.end(error)

    return end


def begin_interlude(name: str) -> After:
    """An evaluation or a checkpoint, in training or by itself. It may be ended more than once."""
    if training := current():
        training.end_step()  # if a hook at its end saves or evaluates
        training.pause()
    begun = _begin(name)

    def end(error: BaseException | None) -> None:
        nonlocal training, begun
        _end(begun, error)
        if training:
            training.resume()
        training = begun = None

    return end
