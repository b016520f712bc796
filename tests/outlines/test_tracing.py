import cv2
import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from rasterio.features import rasterize, shapes

from lithoscope.inference.tiling import Box
from lithoscope.outlines.runs import components, join, runs_of
from lithoscope.outlines.tracing import trace


@st.composite
def masks(draw):
    size = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    noise = np.random.default_rng(draw(st.integers(0, 2**32))).random(size)
    return noise < draw(st.floats(0.1, 0.95))


def whole(mask):
    return Box(0, 0, mask.shape[1], mask.shape[0])


def traced(mask):
    runs = runs_of(mask, whole(mask))
    return trace(runs, *components(runs))


@given(masks())
def test_outlines_are_valid_and_equal_gdals(mask):
    ours = traced(mask)
    gdals = [shapely.geometry.shape(s) for s, _ in shapes(mask.view(np.uint8), mask, 4)]
    assert shapely.is_valid(ours).all()
    assert shapely.area(ours).sum() == mask.sum()
    assert shapely.get_num_geometries(ours).sum() == len(gdals)
    assert shapely.union_all(ours).symmetric_difference(shapely.union_all(gdals)).area == 0


@given(masks())
def test_features_are_opencvs_eight_connected_components(mask):
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    ours = traced(mask)
    assert len(ours) == count - 1
    for shape in ours:
        inside = rasterize([shape], mask.shape) > 0
        assert np.array_equal(inside, labels == labels[inside][0])


@given(masks(), st.integers(1, 17))
def test_runs_from_tiles_join_into_those_of_the_whole(mask, side):
    tiled = join([runs_of(mask[box.within()], box) for box in whole(mask).windows(side)])
    direct = runs_of(mask, whole(mask))
    assert np.array_equal(tiled.start, direct.start)
    assert np.array_equal(tiled.stop, direct.stop)
    for box in whole(mask).windows(side):
        assert np.array_equal(tiled.paint(box), mask[box.within()])


def test_blobs_that_meet_at_a_corner_are_one_valid_feature():
    (shape,) = traced(np.kron(np.eye(2), np.ones((5, 5))).astype(bool))
    assert shape.is_valid
    assert [part.area for part in shape.geoms] == [25, 25]
