"""Where the phases of Lightning's Trainer begin and end."""

from typing import Any

from .. import _native, _unwinding
from .observing import After, Observers, is_marked, observe
from .training import begin_interlude, begin_training, current

_NAMES_OF_STAGES = {
    "sanity_check": "sanity check",
    "validate": "evaluation",
    "test": "test",
    "predict": "prediction",
}
# By the identity of the loop.
_evaluations: dict[int, After] = {}


def _fit(loop: Any, /) -> After:
    # When `run --python` sees the trainer's import, that of LightningModule is still under way.
    observe(type(loop).__module__.partition(".loops.")[0], OBSERVERS)
    trainer = loop.trainer
    return begin_training(
        trainer, is_marked=is_marked(trainer.callbacks), has_gauge=trainer.is_global_zero
    )


def _run_epoch(loop: Any, /) -> After | None:
    if not (training := current()):
        return None
    training.epoch_number = loop.trainer.current_epoch
    training.begin_epoch()
    return training.end_epoch


def _transfer_batch(module: Any, batch: object, /, *_: object, **__: object) -> None:
    training = current()
    if training and training.awaits_step() and batch is not None:
        trainer: Any = training.trainer
        if trainer is module._trainer:
            training.step_number = trainer.fit_loop.epoch_loop.global_step
            training.begin_step()


def _run_batch(loop: Any, /, *_: object, **__: object) -> After | None:
    if not (training := current()):
        return None
    trainer = loop.trainer
    epoch_loop = trainer.fit_loop.epoch_loop
    if training.step is None:  # the first, or one that loads its own batches
        training.step_number = epoch_loop.global_step
        training.begin_step()
    is_last = trainer.accumulate_grad_batches == 1 or not epoch_loop._should_accumulate()
    return training.finish_optimizing if is_last else None


def _end_batch(_: object, /) -> None:
    if training := current():
        training.end_step()


def _evaluate(loop: Any, /) -> After | None:
    if not is_marked(loop.trainer.callbacks):
        return None
    _evaluations[id(loop)] = begin_interlude(_NAMES_OF_STAGES[loop.trainer.state.stage.value])
    return lambda error: _end_evaluation(loop, error)


def _end_evaluation(loop: object, error: BaseException | None = None, /) -> None:
    if end := _evaluations.pop(id(loop), None):
        end(error)


def _save(trainer: Any, /, *_: object, **__: object) -> After | None:
    return begin_interlude("checkpoint") if is_marked(trainer.callbacks) else None


def _keep_phase_of_interrupt(error: BaseException | None) -> None:
    """Lightning catches KeyboardInterrupt, and calls sys.exit outside the phases that it left."""
    cause = error.__context__ if isinstance(error, SystemExit) else None
    if error is not None and cause is not None and (phases := _unwinding.phases_of(cause)):
        _unwinding.on_phase_exit(error, error.__traceback__, phases, _native.count_calls())


OBSERVERS: Observers = {
    "loops.fit_loop:_FitLoop.run": _fit,
    "loops.fit_loop:_FitLoop.advance": _run_epoch,
    "core.module:LightningModule._on_before_batch_transfer": _transfer_batch,
    "loops.optimization.automatic:_AutomaticOptimization.run": _run_batch,
    "loops.optimization.manual:_ManualOptimization.run": _run_batch,
    "trainer.connectors.logger_connector:_LoggerConnector.on_batch_end": _end_batch,
    "loops.evaluation_loop:_EvaluationLoop.run": _evaluate,
    # ModelCheckpoint may save in here, and that is no part of the evaluation.
    "loops.evaluation_loop:_EvaluationLoop._on_evaluation_end": _end_evaluation,
    "loops.prediction_loop:_PredictionLoop.run": _evaluate,
    "trainer.trainer:Trainer.save_checkpoint": _save,
    "trainer.call:_call_and_handle_interrupt": lambda *_, **__: _keep_phase_of_interrupt,
}
