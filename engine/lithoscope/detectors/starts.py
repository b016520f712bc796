"""The weights that a run starts from, and the teacher that it may have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lithoscope.detectors.design import ENCODER_LAYERS, Design
from lithoscope.detectors.importing import read_checkpoint
from lithoscope.detectors.loading import load_detector_network
from lithoscope.detectors.methods import Method
from lithoscope.detectors.network import Detector
from lithoscope.detectors.objective import Teacher
from lithoscope.errors import LithoscopeError
from lithoscope.networks.loading import load_stages
from lithoscope.networks.small import SmallNetwork
from lithoscope.packs.loading import load_pack, shipped_pack
from lithoscope.storage import checksum


@dataclass(frozen=True)
class Start:
    """A trained detector, or a segmenter that lends its encoder. `mark` tells one from another."""

    name: str
    mark: str
    network: Detector | SmallNetwork
    keys: Sequence[str] = ()

    def detector(self, keys: Sequence[str], method: Method, reduction: int) -> Detector:
        trained = self.network
        design = replace(
            trained.design if isinstance(trained, Detector) else Design.on_mobilenet(),
            reduction=reduction,
            shsa=method.shsa,
            routing_attention=method.routing_attention,
        )
        detector = Detector(design, len(keys))
        if isinstance(trained, Detector):
            rows = [self.keys.index(key) if key in self.keys else None for key in keys]
            detector.inherit(trained, rows)
        else:
            for index, stage in zip(ENCODER_LAYERS, trained.encoder, strict=True):
                detector.model[index].load_state_dict(stage.state_dict())
        return detector

    def teaching(self, pupil: Detector, keys: Sequence[str]) -> Teacher:
        trained = self.network
        if not isinstance(trained, Detector) or trained.strides != pupil.strides:
            raise LithoscopeError(
                f"{self.name} cannot teach this detector. Give a detector with the same strides: "
                "a pack made by train, or an ultralytics .pt file."
            )
        spelled = [key.casefold() for key in self.keys]
        places = [place for place, key in enumerate(keys) if key.casefold() in spelled]
        if not places:
            raise LithoscopeError(
                f"{self.name} knows none of the dataset's classes ({', '.join(keys)}). "
                "Rename them to the teacher's, or leave the teacher out."
            )
        return Teacher(trained, [spelled.index(keys[place].casefold()) for place in places], places)


def read_start(model: Path) -> Start:
    if model.suffix.lower() == ".pt" and model.is_file():
        return Start(model.name, checksum(model), *read_checkpoint(model))
    pack = load_pack(model)
    network = load_detector_network(pack) if pack.task == "detect" else load_stages(pack).small
    return Start(f"the pack {pack.name}", checksum(pack.network_file), network, pack.keys)


def choose_start(model: Path | None, from_scratch: bool) -> Start:
    if not from_scratch:
        return read_start(model or shipped_pack("starter"))
    return Start("ImageNet weights", "imagenet", SmallNetwork(1, pretrained=True))
