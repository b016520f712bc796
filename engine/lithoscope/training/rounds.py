"""Training in rounds, each ending in an exam and a checkpoint."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from lithoscope import progress
from lithoscope.training.checkpoints import Checkpoint, Point
from lithoscope.training.loop import Trainer


def take_course(
    name: str,
    trainer: Trainer,
    batches: Callable[[np.random.Generator], Iterator[Any]],
    examine: Callable[[], float | None],
    checkpoint: Checkpoint,
    rounds: int,
    seed: int,
) -> None:
    """Leave the network at its best exam, going on from `checkpoint` if that holds `name`.

    `examine` gives the validation score, from 0 to 1, or None with nothing to score on.
    """
    checkpoint.restore(name, trainer)
    position = trainer.position
    torch.manual_seed(seed + position.step)
    supply = batches(np.random.default_rng([seed, position.step]))
    while position.done < 1:
        until = min(1.0, (int(position.done * rounds + 1e-6) + 1) / rounds)
        with progress.step(position.done, until):
            trainer.run(supply, until)
        started = time.monotonic()
        score = examine()
        trainer.spend(time.monotonic() - started)
        started = time.monotonic()
        point = Point(name, position.step, position.done, position.loss, score)
        checkpoint.record(trainer, point)
        trainer.spend(time.monotonic() - started)
        result = "" if score is None else f", validation score {score:.3f}"
        progress.say(f"The {name} stage, step {point.step}: loss {point.loss:.3f}{result}")
    trainer.network.load_state_dict(checkpoint.best(name))
    trainer.network.eval()
