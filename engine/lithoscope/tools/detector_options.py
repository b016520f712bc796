"""The switches of `train` for the detectors. Each can take one part out of its architecture."""

from typing import Annotated

from lithoscope.tools.declaration import About

Shsa = Annotated[
    bool,
    About("Single-head attention", "For yolo11-swds: SHViT in the backbone.", advanced=True),
]
RoutingAttention = Annotated[
    bool,
    About("Routing attention", "For yolo11-swds: bi-level routing in the neck.", advanced=True),
]
PixelsIou = Annotated[
    bool, About("Pixels-IoU loss", "For yolo11-swds: in place of CIoU.", advanced=True)
]
Grabcut = Annotated[
    bool,
    About("GrabCut", "For yolo11-swds: set cut-out objects on other pictures.", advanced=True),
]
SuperpixelLoss = Annotated[
    bool, About("Superpixel loss", "For yolo-dense: also learn region proposals.", advanced=True)
]
GraphLoss = Annotated[
    bool,
    About("Graph loss", "For yolo-dense: classify again among neighbours.", advanced=True),
]
ClassWeights = Annotated[
    bool, About("Class weights", "For yolo-dense: rare classes weigh more.", advanced=True)
]
Mosaic = Annotated[
    bool, About("Mosaic", "For detectors: make half the crops of four pictures.", advanced=True)
]
