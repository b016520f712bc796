"""ImageNet weights from timm, under the names that mmsegmentation gives them."""

import re

from safetensors.torch import load_file
from torch import Tensor, nn

from lithoscope.inference.downloads import fetch_weights
from lithoscope.packs.manifest import Published

RESNET_50 = Published(
    "timm/resnet50.a1_in1k",
    "model.safetensors",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    102,
)
SWIN_TINY = Published(
    "timm/swin_tiny_patch4_window7_224.ms_in1k",
    "model.safetensors",
    "fb01861f793143135fa0d6cd97b1631e4b33eaa3ee162bbea9e62de1c76ebac1",
    114,
)
SWIN_NAMES = {
    r"^patch_embed\.proj": "patch_embed.projection",
    r"^layers": "stages",
    r"\.attn\.": ".attn.w_msa.",
    r"\.mlp\.fc1": ".ffn.layers.0.0",
    r"\.mlp\.fc2": ".ffn.layers.1",
    r"^norm\.": "norm3.",
}
# The classifier's weights, and what a segmenter adds or works out for itself.
UNUSED = re.compile(r"^(fc|head)\.|attn_mask")
UNTRAINED = re.compile(r"^norm[012]\.|relative_position_index")


def load_imagenet(backbone: nn.Module, weights: Published) -> None:
    path = fetch_weights(weights, "the encoder", "Or choose the architecture two-stage or small.")
    state = {name: one for name, one in load_file(path).items() if not UNUSED.search(name)}
    if weights == SWIN_TINY:
        state = dict(_as_mmseg_swin(name, values) for name, values in state.items())
    own = {name: one for name, one in backbone.state_dict().items() if UNTRAINED.search(name)}
    nn.Module.load_state_dict(backbone, state | own)


def _as_mmseg_swin(name: str, values: Tensor) -> tuple[str, Tensor]:
    if merging := re.match(r"layers\.(\d)\.downsample(.+)", name):
        # timm merges patches as a stage begins, corner by corner and down first. mmsegmentation
        # merges as the stage before ends, channel by channel and across first.
        values = values.unflatten(-1, (2, 2, -1)).transpose(-3, -1).flatten(-3)
        name = f"layers.{int(merging[1]) - 1}.downsample{merging[2]}"
    for theirs, ours in SWIN_NAMES.items():
        name = re.sub(theirs, ours, name)
    return name, values
