"""A run's state in one safetensors file, so that an interrupted run can go on."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from lithoscope.storage import staged_file
from lithoscope.training.loop import Position, Trainer

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Point:
    """One exam on the training curves. `score` is the mean over the classes examined."""

    stage: str
    step: int
    done: float
    loss: float
    score: float | None


@dataclass
class Checkpoint:
    """`run` identifies the data and settings. For each stage begun, `tensors` holds its latest
    weights, its best so far and its optimiser's state."""

    path: Path
    run: str
    curve: list[Point] = field(default_factory=list)
    tensors: Tensors = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path, run: str) -> "Checkpoint":
        """What an earlier attempt at the same run left, or else a fresh start."""
        try:
            with safe_open(path, "pt") as file:
                notes = file.metadata() or {}
                if notes.get("run") == run:
                    curve = [Point(**point) for point in json.loads(notes["curve"])]
                    names = file.keys()
                    return cls(path, run, curve, {n: file.get_tensor(n).clone() for n in names})
        except (OSError, SafetensorError):
            pass
        return cls(path, run)

    def points(self, stage: str) -> list[Point]:
        return [point for point in self.curve if point.stage == stage]

    def best(self, stage: str) -> Tensors:
        return self._part(f"{stage}/best/")

    def latest(self, stage: str) -> Tensors:
        return self._part(f"{stage}/latest/")

    def record(self, trainer: Trainer, point: Point) -> None:
        """With no score to go by, the latest weights are the best."""
        scores = [one.score for one in self.points(point.stage) if one.score is not None]
        weights = trainer.network.state_dict()
        parts = {"latest": weights}
        if point.score is None or point.score >= max(scores, default=0):
            parts["best"] = weights
        for number, state in trainer.optimiser.state_dict()["state"].items():
            parts[f"optimiser/{number}"] = state
        for part, tensors in parts.items():
            for name, values in tensors.items():
                self.tensors[f"{point.stage}/{part}/{name}"] = values.cpu().contiguous().clone()
        self.curve.append(point)
        notes = {"run": self.run, "curve": json.dumps([asdict(one) for one in self.curve])}
        with staged_file(self.path) as draft:
            save_file(self.tensors, draft, notes)

    def restore(self, stage: str, trainer: Trainer) -> None:
        if not (points := self.points(stage)):
            return
        trainer.position = Position(points[-1].step, points[-1].done, points[-1].loss)
        trainer.network.load_state_dict(self.latest(stage))
        optimiser = trainer.optimiser.state_dict()
        for number, parameter in enumerate(trainer.parameters):
            # The fused optimiser needs its moments laid out in memory as the weights are.
            if state := self._part(f"{stage}/optimiser/{number}/"):
                optimiser["state"][number] = {
                    name: parameter.detach().clone().copy_(values) if values.ndim else values
                    for name, values in state.items()
                }
        trainer.optimiser.load_state_dict(optimiser)

    def _part(self, prefix: str) -> Tensors:
        named = self.tensors.items()
        return {name.removeprefix(prefix): one for name, one in named if name.startswith(prefix)}
