"""Each module against its formula, restated with loops."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

from lithoscope.detectors.attention import AttentionBlock, RoutingAttention, SingleHeadAttention
from lithoscope.detectors.graphs import GraphLoss
from lithoscope.detectors.objective import class_weights, imitation_loss
from lithoscope.detectors.pixels_iou import PixelsIouLoss, pixels_iou
from lithoscope.detectors.superpixels import SuperpixelLoss


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def awake(module):
    for parameter in module.parameters():
        parameter.normal_(0, 0.3)
    return module.eval()


def random_boxes(count, side):
    start = torch.rand(count, 2) * side / 2
    return torch.cat([start, start + 6 + torch.rand(count, 2) * (side / 2 - 6)], 1)


def iou(one, other):
    shared = math.prod(
        max(0, min(one[i + 2], other[i + 2]) - max(one[i], other[i])) for i in (0, 1)
    )
    return shared / (sum((b[2] - b[0]) * (b[3] - b[1]) for b in (one, other)) - shared)


def test_single_head_attention():
    module, features = awake(SingleHeadAttention(28)), torch.randn(2, 28, 3, 5)
    expected = features.clone()
    for picture, tokens in enumerate(module.qkv(module.norm(features[:, :6]))):
        cells = list(product(range(3), range(5)))
        for y, x in cells:
            scores = torch.stack([tokens[:16, y, x] @ tokens[16:32, v, u] / 4 for v, u in cells])
            mixed = zip(scores.softmax(0), cells, strict=True)
            expected[picture, :6, y, x] = sum(w * tokens[32:, v, u] for w, (v, u) in mixed)
    assert torch.allclose(module(features), module.projection(expected.relu()), atol=1e-5)


@pytest.mark.parametrize("size", [(8, 16), (11, 13)])
def test_bi_level_routing_attention(size):
    module, features = awake(RoutingAttention(64)), torch.randn(2, 64, *size)
    projected = module.qkv(module.norm(features))
    expected = module.local(projected[:, 128:])
    for picture, tokens in enumerate(projected):
        regions = {
            (top, left): torch.stack([
                tokens[:, min(top + y, size[0] - 1), min(left + x, size[1] - 1)]
                for y, x in product(range(4), repeat=2)
            ])
            for top, left in product(range(0, size[0] + -size[0] % 8, 4), range(0, 16, 4))
        }  # fmt: skip
        for y, x in product(*map(range, size)):
            query = regions[y - y % 4, x - x % 4].mean(0)[:64]
            akin = sorted(regions.values(), key=lambda one: -(query @ one.mean(0)[64:128]))
            seen = torch.cat(akin[:4])
            for head in (slice(0, 32), slice(32, 64)):
                scores = seen[:, 64:128][:, head] @ tokens[head, y, x] / 32**0.5
                expected[picture, head, y, x] += scores.softmax(0) @ seen[:, 128:][:, head]
    assert torch.allclose(module(features), module.projection(expected), atol=1e-3)


@pytest.mark.parametrize("kind", [SingleHeadAttention, RoutingAttention])
def test_a_new_block_leaves_a_trained_network_as_it_was(kind):
    features = torch.randn(2, 64, 5, 7)
    assert torch.equal(AttentionBlock(kind(64), 64)(features), features)


def test_pixels_iou_counts_soft_pixels():
    found, true = random_boxes(6, 48), random_boxes(6, 48)
    y, x = np.mgrid[:48, :48] + 0.5

    def share(x0, y0, x1, y1):
        def kernel(distance, half):
            return 1 - 1 / (1 + np.exp(-10 * (distance - half)))

        across = kernel(abs(x - (x0 + x1) / 2), (x1 - x0) / 2)
        return across * kernel(abs(y - (y0 + y1) / 2), (y1 - y0) / 2)

    for one, other, got in zip(
        found.tolist(), true.tolist(), pixels_iou(found, true, 48), strict=True
    ):
        shared = (share(*one) * share(*other)).sum()
        areas = sum((b[2] - b[0]) * (b[3] - b[1]) for b in (one, other))
        assert got == pytest.approx(shared / (areas - shared), abs=1e-5)
        assert got == pytest.approx(iou(one, other), abs=0.04)


def test_the_pixels_iou_loss_is_in_pixels_whatever_the_stride():
    true = torch.tensor([[[16.0, 16, 48, 48]] * 3])
    found, strides = true + torch.tensor([8, 0, 8, 0]), torch.tensor([[8.0], [16], [32]])
    scores, chosen = torch.tensor([[[0.5], [1], [0]]]), torch.tensor([[True, True, False]])
    given = (None, found / strides, None, true / strides, scores, 1.5, chosen, torch.tensor([64]))
    loss, kept = PixelsIouLoss(lambda *_: (0, "dfl"))(*given, strides)
    assert (loss, kept) == (pytest.approx(-math.log(0.6), abs=0.01), "dfl")


def test_superpixel_loss():
    module, levels = awake(SuperpixelLoss([4], [8.0])), [torch.randn(2, 4, 7, 8)]
    truths = [[[10, 12, 42, 43], [40, 5, 44, 55]], []]
    losses = []
    for outputs, boxes in zip(module.proposers[0](levels[0]), truths, strict=True):
        anchors = []
        for y, x in product(range(7), range(8)):
            for n, (side, aspect) in enumerate(product((2.8, 4, 5.6), (0.5, 1, 2))):
                centre = np.array([x, y]) * 8 + 4
                size = 8 * side * np.array([aspect**0.5, aspect**-0.5])
                overlaps = [iou([*(centre - size / 2), *(centre + size / 2)], b) for b in boxes]
                anchors.append((centre, size, outputs[5 * n : 5 * n + 5, y, x].numpy(), overlaps))
        best = [max(anchors, key=lambda a: round(a[3][i], 5)) for i in range(len(boxes))]
        hits, misses, regression = [], [], 0
        for anchor in anchors:
            centre, size, output, overlaps = anchor
            chance = 1 / (1 + math.exp(-output[0]))
            if max(overlaps, default=0) > 0.7 or any(anchor is one for one in best):
                hits.append(-math.log(chance))
                box = np.reshape(boxes[np.argmax(overlaps)], (2, 2))
                goal = [*((box.mean(0) - centre) / size), *np.log((box[1] - box[0]) / size)]
                regression += sum(e * e / 2 if e < 1 else e - 0.5 for e in abs(output[1:] - goal))
            elif max(overlaps, default=0) < 0.3:
                misses.append(-math.log(1 - chance))
        counted = hits + sorted(misses, reverse=True)[: 256 - len(hits)]
        losses.append((sum(counted) + regression) / len(counted))
    true = [torch.tensor(one, dtype=torch.float).reshape(-1, 4) for one in truths]
    assert module(levels, true) == pytest.approx(np.mean(losses), rel=1e-4)


def test_graph_loss():
    module, corners = awake(GraphLoss(5, 2)), random_boxes(80, 200)
    features, logits, labels = torch.randn(80, 5), torch.randn(80, 2), torch.randint(3, (80,))
    got = module(features[None], logits[None], corners[None], labels[None])
    kept = sorted(range(80), key=lambda i: -logits[i].max())[:64]
    features, logits, corners, labels = (one[kept] for one in (features, logits, corners, labels))
    boxes = corners.reshape(-1, 2, 2).numpy()
    centres, sizes, overlaps = boxes.mean(1), boxes[:, 1] - boxes[:, 0], box_iou(corners, corners)
    edges = np.zeros((64, 128))
    for i in range(64):
        apart = {
            j: math.hypot(*((centres[i] - centres[j]) / sizes[i]), *np.log(sizes[j] / sizes[i]))
            for j in range(64)
            if overlaps[i, j] <= 0.5
        }
        edges[[i, min(apart, key=apart.get)], i] = 1
        edges[(features - features[i]).norm(dim=1).argsort()[:5], 64 + i] = 1
    of_vertices, of_edges = np.diag(edges.sum(1) ** -0.5), np.diag(1 / edges.sum(0))
    shared = of_vertices @ edges @ of_edges @ edges.T @ of_vertices @ features.numpy()
    second = module.second(torch.cat([features, torch.tensor(shared).float()], 1)).softmax(1)
    terms = [
        -second[i, labels[i]].log() + math.dist(second[i, :2], logits[i].sigmoid())
        for i in range(64)
    ]
    assert got == pytest.approx(np.mean(terms), rel=1e-4)


def test_rare_classes_weigh_more_and_the_average_box_weighs_one():
    weights = class_weights([400, 100])
    assert weights[1] == pytest.approx(2 * weights[0])
    assert np.average(weights, weights=[400, 100]) == pytest.approx(1)
    assert max(class_weights([10_000, 0])) == 4


def test_a_pupil_that_agrees_with_its_teacher_has_no_loss():
    logits, corners = torch.randn(1, 2, 9), random_boxes(9, 100).T[None]
    assert imitation_loss(logits, corners, logits.sigmoid(), corners) == pytest.approx(0, abs=1e-5)
    assert imitation_loss(logits + 1, corners, logits.sigmoid(), corners) > 0.1
    assert imitation_loss(logits, corners + 5, logits.sigmoid(), corners) > 0.1
