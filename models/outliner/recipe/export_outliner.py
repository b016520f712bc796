"""Write SAM 2.1 tiny as two ONNX graphs without their weights, which are supplied at load."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Sam2Model

from lithoscope.inference.outliner import DECODER, ENCODER, SAM, SIDE
from lithoscope.networks.export import hollow, to_onnx

FOLDER = Path(__file__).parents[1]


class Encoder(nn.Module):
    def __init__(self, sam: Sam2Model) -> None:
        super().__init__()
        self.sam = sam

    def forward(self, picture: Tensor) -> Tensor:
        return torch.cat([level.flatten(1) for level in self.sam.get_image_embeddings(picture)], 1)


class Decoder(nn.Module):
    """Gives four rows, each a mask's expected IoU and then its logits."""

    def __init__(self, sam: Sam2Model, shapes: list[torch.Size]) -> None:
        super().__init__()
        self.sam, self.shapes = sam, shapes
        sam.mask_decoder.dynamic_multimask_via_stability = False

    def forward(self, embedding: Tensor, clicks: Tensor, earlier: Tensor, trust: Tensor) -> Tensor:
        sam, prompts = self.sam, self.sam.prompt_encoder
        parts = embedding.split([shape.numel() for shape in self.shapes], 1)
        *fine, coarse = (
            part.reshape(shape) for part, shape in zip(parts, self.shapes, strict=True)
        )
        places, labels = clicks[None, None, :, :2], clicks[None, None, :, 2].long()
        sparse, blank = prompts(places, labels, None, None)
        dense = trust * prompts.mask_embed(earlier) + (1 - trust) * blank
        # The decoder works out all four masks and then returns either the first or the rest.
        kept: list[Tensor] = []
        head = sam.mask_decoder
        hooks = [
            layer.register_forward_hook(lambda _, __, output: kept.append(output))
            for layer in (
                head.activation,
                *head.output_hypernetworks_mlps,
                head.iou_prediction_head,
            )
        ]
        head(coarse, sam.get_image_wide_positional_embeddings(), sparse, dense, True, fine)
        for hook in hooks:
            hook.remove()
        _, upscaled, *weights, quality = kept
        masks = torch.cat(weights, 1)[0] @ upscaled.flatten(2)[0]
        return torch.cat([quality.reshape(4, 1), masks], 1)


def main() -> None:
    sam = Sam2Model.from_pretrained(SAM.repository, attn_implementation="eager").eval()
    picture = torch.zeros(1, 3, SIDE, SIDE)
    levels = sam.get_image_embeddings(picture)
    prompt = {
        "embedding": torch.cat([level.flatten(1) for level in levels], 1),
        "clicks": torch.ones(2, 3),
        "earlier": torch.zeros(1, 1, SIDE // 4, SIDE // 4),
        "trust": torch.zeros(1),
    }
    decoder = Decoder(sam, [level.shape for level in levels])
    with torch.no_grad():
        graphs = {
            ENCODER: to_onnx(Encoder(sam), {"picture": picture}, {}, fold=False),
            DECODER: to_onnx(decoder, prompt, {"clicks": {0: "clicks"}}, fold=False),
        }
    for name, model in graphs.items():
        empty = [hollow(one.name, one.data_type, one.dims[:]) for one in model.graph.initializer]
        model.graph.ClearField("initializer")
        model.graph.initializer.extend(empty)
        for node in model.graph.node:
            node.ClearField("name")
        (FOLDER / name).write_bytes(model.SerializeToString())
        (FOLDER / name).with_suffix(".txt").write_text("".join(f"{one.name}\n" for one in empty))


if __name__ == "__main__":
    main()
