"""What each architecture of `train` is made of. It imports without torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    shsa: bool = False
    routing_attention: bool = False
    pixels_iou: bool = False
    grabcut: bool = False
    superpixel_loss: bool = False
    graph_loss: bool = False
    class_weights: bool = False
    mosaic: bool = True

    @property
    def parts(self) -> list[str]:
        return [name for name, used in vars(self).items() if used]


METHODS = {
    "yolo11": Method(),
    "yolo11-swds": Method(shsa=True, routing_attention=True, pixels_iou=True, grabcut=True),
    "yolo-dense": Method(superpixel_loss=True, graph_loss=True, class_weights=True),
}
