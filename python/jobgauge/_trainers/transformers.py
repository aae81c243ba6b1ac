"""Where the phases of Hugging Face's Trainer begin and end."""

from typing import Any

from .observing import After, Observers, is_marked
from .training import begin_interlude, begin_training, current


def _train(trainer: Any, /, *_: object, **__: object) -> After:
    return begin_training(
        trainer,
        is_marked=is_marked(trainer.callback_handler.callbacks),
        # The other ranks spend a step waiting while the first saves.
        has_gauge=trainer.args.process_index == 0,
    )


def _on_epoch_begin(handler: object, args: object, state: Any, *_: object) -> After | None:
    if not (training := current()):
        return None
    # With an iterable dataset, `state.epoch` does not reach the next whole number.
    previous = training.epoch_number
    training.epoch_number = int(state.epoch or 0) if previous is None else previous + 1
    return training.begin_epoch


def _on_epoch_end(*_: object, **__: object) -> None:
    if training := current():
        training.end_epoch()


def _on_step_begin(handler: object, args: object, state: Any, *_: object) -> After | None:
    if not (training := current()):
        return None
    training.step_number = state.global_step
    if not training.awaits_step():
        return training.begin_step
    training.begin_step()
    return None


def _on_step_end(*_: object, **__: object) -> After | None:
    if not (training := current()):
        return None
    training.finish_optimizing()
    return training.end_step


def _begin(trainer: Any, name: str) -> After | None:
    return begin_interlude(name) if is_marked(trainer.callback_handler.callbacks) else None


def _evaluate(trainer: Any, /, *_: object, **__: object) -> After | None:
    return _begin(trainer, "evaluation")


def _predict(trainer: Any, /, *_: object, **__: object) -> After | None:
    return _begin(trainer, "prediction")


def _evaluation_loop(
    trainer: Any, dataloader: object, description: str, *_: object, **__: object
) -> After | None:
    return _predict(trainer) if description == "Prediction" else _evaluate(trainer)


def _save(trainer: Any, /, *_: object, **__: object) -> After | None:
    """Under DDP only one rank saves. Beside the others' empty phases it would be a straggler."""
    is_replica = type(trainer.model_wrapped).__name__ == "DistributedDataParallel"
    return None if is_replica and not trainer.args.should_save else _begin(trainer, "checkpoint")


# A phase has several methods, one inside the other, since a subclass may replace any of them.
OBSERVERS: Observers = {
    "trainer:Trainer.train": _train,
    "trainer:Trainer._inner_training_loop": _train,  # again for each try of auto_find_batch_size
    # An epoch begins after the job's callbacks and ends before them, to nest in their phases.
    "trainer_callback:CallbackHandler.on_epoch_begin": _on_epoch_begin,
    "trainer_callback:CallbackHandler.on_epoch_end": _on_epoch_end,
    "trainer_callback:CallbackHandler.on_step_begin": _on_step_begin,
    "trainer_callback:CallbackHandler.on_step_end": _on_step_end,
    "trainer:Trainer._evaluate": _evaluate,
    "trainer:Trainer.evaluate": _evaluate,
    "trainer:Trainer.predict": _predict,
    "trainer:Trainer.evaluation_loop": _evaluation_loop,
    "trainer:Trainer._save_checkpoint": _save,
    "trainer:Trainer.save_model": _save,
}
