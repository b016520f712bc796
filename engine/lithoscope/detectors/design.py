"""How a detector is built, as `pack.json` records it."""

from dataclasses import dataclass
from typing import Any, Self

from lithoscope.detectors.upstream import yaml_model_load
from lithoscope.networks.small import ENCODER_WIDTHS
from lithoscope.packs.manifest import REDUCTIONS

ARCHITECTURE = "yolo"
# ultralytics evaluates what a plan names, so a plan from a file may name nothing else.
LAYERS = ("A2C2f", "C2PSA", "C2f", "C3", "C3k2", "Concat", "Conv", "SPPF", "nn.Upsample", "Detect")
PLAN_KEYS = (
    "nc", "scale", "scales", "depth_multiple", "width_multiple", "reg_max", "backbone", "head",
)  # fmt: skip
# The layers of YOLO11 that end strides 2, 4, 8 and 16. The MobileNet's stages take their places.
ENCODER_LAYERS = (0, 2, 4, 6)
NECK_WIDTH = 64


@dataclass(frozen=True)
class Design:
    """`plan` is an ultralytics model description. With `mobilenet`, the starter's encoder stands
    in for its layers down to stride 16. The network looks at a picture `reduction` times smaller.
    """

    plan: dict[str, Any]
    mobilenet: bool = False
    reduction: int = 1
    shsa: bool = False
    routing_attention: bool = False

    def __post_init__(self) -> None:
        names = [layer[2] for layer in self.plan["backbone"] + self.plan["head"]]
        if unknown := sorted({*map(str, names)} - {*LAYERS} | {*self.plan} - {*PLAN_KEYS}):
            raise ValueError(f"it uses {', '.join(unknown)}")
        if names[-1] != "Detect" or self.reduction not in REDUCTIONS:
            raise ValueError("it is not a detector of upright boxes")

    @classmethod
    def on_mobilenet(cls) -> Self:
        """YOLO11's deepest stage, neck and head, all `NECK_WIDTH` wide."""
        plan = plain_plan(yaml_model_load("yolo11n.yaml"))
        for _, _, name, arguments in plan["backbone"] + plan["head"]:
            if name in ("Conv", "C3k2", "SPPF", "C2PSA"):
                arguments[0] = NECK_WIDTH
        for index, width in zip(ENCODER_LAYERS, ENCODER_WIDTHS, strict=True):
            plan["backbone"][index][3][0] = width
        return cls(plan | {"nc": 1, "scales": {"n": [0.5, 1.0, 1024]}}, mobilenet=True)


def plain_plan(plan: dict[str, Any]) -> dict[str, Any]:
    return {key: plan[key] for key in PLAN_KEYS if key in plan}
