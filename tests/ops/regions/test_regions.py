"""Connected components and contours, against OpenCV."""

import cv2
import numpy as np
import pytest

import foveal
from foveal import ops


def pictures():
    random = np.random.default_rng(0)
    for _ in range(150):
        values = random.random(random.integers(1, 90, 2))
        smooth = cv2.GaussianBlur(values, (0, 0), random.choice([0.1, 1, 3]))
        yield np.uint8(smooth > np.quantile(smooth, random.random())) * np.uint8(
            random.integers(1, 256)
        )
    yield from (np.full((5, 70), value, np.uint8) for value in (0, 255))


@pytest.mark.parametrize("connectivity", [4, 8])
def test_components_are_opencvs(connectivity):
    for picture in pictures():
        _, *expected = cv2.connectedComponentsWithStatsWithAlgorithm(
            picture, connectivity, cv2.CV_32S, cv2.CCL_WU
        )
        for image in (picture, picture.astype(np.uint16) << 8):
            labels, stats, centroids = ops.connected_components(image, connectivity)
            np.testing.assert_array_equal(labels, expected[0])
            np.testing.assert_array_equal(stats, expected[1][1:])
            np.testing.assert_allclose(centroids, expected[2][1:])


def test_contours_are_opencvs():
    for picture in pictures():
        contours, tree = cv2.findContours(picture, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        outer = [one[:, 0].tolist() for i, one in enumerate(contours) if tree[0, i, 3] < 0]
        assert sorted(one.tolist() for one in ops.find_contours(picture)) == sorted(outer)


def test_what_is_no_mask_is_refused():
    with pytest.raises(foveal.ArgumentError, match="grey"):
        ops.find_contours(np.zeros((4, 4, 3), np.uint8))
    with pytest.raises(foveal.ArgumentError, match="4 or 8"):
        ops.connected_components(np.zeros((4, 4), np.uint8), 6)
