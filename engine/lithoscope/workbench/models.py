"""What the dock needs to know of a model before it runs it."""

from dataclasses import dataclass
from pathlib import Path

from lithoscope.packs.loading import load_pack


@dataclass(frozen=True)
class ModelFacts:
    tool: str
    two_stages: bool


def describe_model(model: str) -> ModelFacts:
    pack = load_pack(Path(model).expanduser())
    return ModelFacts(pack.task, pack.foundation is not None)
