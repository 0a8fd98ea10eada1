"""Image operations at sizes where many work-items run at once, and each has several pieces."""

import numpy as np
import scipy.ndimage as ndi
from signals import noise


def test_labels_of_regions_that_wind_through_the_image(q):
    # At this density, regions are just about to span the image.
    mask = np.random.default_rng(0).random((700, 1111)) < 0.593
    for a in mask, np.ones_like(mask), np.indices(mask.shape).sum(0) % 2 == 0:
        np.testing.assert_array_equal(q("label(a)[0]", a=a), ndi.label(a)[0])


def test_filters_of_long_rows(q):
    a = noise("float32", 9, 9001)
    np.testing.assert_array_equal(q("median_filter(a, 3)", a=a), ndi.median_filter(a, 3))
    np.testing.assert_allclose(q("gaussian_filter(a, 1)", a=a), ndi.gaussian_filter(a, 1), 0, 1e-6)
