"""The recipe under `train` and the plant detector: rounds of training, then the thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import onnx

from lithoscope.detectors.crops import Crops, spare_workers
from lithoscope.detectors.exams import calibrated, rankings, with_thresholds
from lithoscope.detectors.loading import save_detector
from lithoscope.detectors.objective import Pupil
from lithoscope.detectors.pictures import BoxedPicture
from lithoscope.packs.manifest import Pack
from lithoscope.packs.writing import write_pack
from lithoscope.scoring.box_scores import box_scores
from lithoscope.scoring.scores import BoxScores
from lithoscope.training.checkpoints import Checkpoint
from lithoscope.training.loop import Schedule, Trainer
from lithoscope.training.rounds import take_course

STAGE = "detector"
# The Penang paper holds the backbone still for 50 of its 200 epochs.
SCHEDULE = Schedule(0, rate=2e-3, frozen=0.25, encoder_pace=0.5, weight_decay=0.05)
CPU_BATCH = 8
GPU_BATCH = 16


@dataclass(frozen=True)
class Course:
    """`pack` is written into its folder as it learns. `held` are its validation pictures."""

    pack: Pack
    pupil: Pupil
    crops: Crops
    held: Sequence[BoxedPicture]
    rounds: int
    seed: int = 0
    device: str = "cpu"

    def run(self, seconds: float, steps: int | None, checkpoint: Checkpoint) -> list[BoxScores]:
        """Leave the pack at its best checkpoint, and give each class's scores."""
        detector = self.pupil.detector
        schedule = replace(SCHEDULE, seconds=seconds, steps=steps)
        trainer = Trainer(self.pupil, Pupil.__call__, schedule, self.device, detector.encoder)
        size = CPU_BATCH if self.device == "cpu" else GPU_BATCH
        supply = partial(self.crops.batches, size=size, workers=spare_workers(self.device))
        take_course(STAGE, trainer, supply, self._examine, checkpoint, self.rounds, self.seed)
        pack = save_detector(detector, self.pack)
        ranked = [calibrated(one) for one in rankings(pack, self.held)]
        write_pack(with_thresholds(pack, ranked), onnx.load(pack.network_file))
        return [box_scores([one]) for one in ranked]

    def _examine(self) -> float | None:
        if not self.held:
            return None
        pack = save_detector(self.pupil.detector, self.pack)
        return box_scores(rankings(pack, self.held)).map50_95
