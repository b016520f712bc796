"""What each architecture of `train` is made of. It imports without torch."""

from dataclasses import dataclass, replace

from lithoscope.errors import LithoscopeError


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


def choose_method(architecture: str, **switches: bool) -> Method | None:
    """The architecture without the parts that are switched off; None if it is no detector."""
    method = METHODS.get(architecture)
    off = [name for name, on in switches.items() if not on]
    if foreign := [name for name in off if method is None or name not in method.parts]:
        owners = [name for name, one in METHODS.items() if foreign[0] in one.parts]
        raise LithoscopeError(
            f"The architecture {architecture} has no {foreign[0].replace('_', ' ')} to switch off. "
            f"Leave that switch alone, or choose {' or '.join(owners)}."
        )
    return method and replace(method, **dict.fromkeys(off, False))
