import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, sparse
from sklearn.datasets import load_digits

from dualform import GradientFeatures
from dualform.errors import InputError
from dualform.invariance import pixels

DIGITS = load_digits().images[:30]
ANGLES = np.arange(9) * np.pi / 4
UNITS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def features(images, **params):
    images = np.asarray(images)
    return GradientFeatures(images.shape[1:], **params).fit_transform(
        images.reshape(len(images), -1)
    )


def by_the_definition(image, cells, align):
    """The steps of docs/theory/images.md, one gradient at a time."""
    lines, columns = np.indices(image.shape)
    outermost = np.isin(lines, [0, lines.max()]) | np.isin(columns, [0, columns.max()])
    ink = image - np.median(image[outermost])
    middle, spans = (np.array(image.shape) - 1) / 2, np.array(image.shape)
    if align:
        middle = np.array([np.average(axis, weights=ink**2) for axis in (lines, columns)])
        squares = (np.array([lines, columns]) - middle[:, None, None]) ** 2
        extents = np.sqrt([12 * np.average(each, weights=ink**2) + 3 for each in squares])
        spans = np.sqrt(extents * extents.max())
    margin = 8
    ink = np.pad(ink, margin)
    if spans.max() > 16:
        ink = ndimage.gaussian_filter(ink, np.sqrt((spans.max() / 16) ** 2 - 1) / 2, truncate=3)
    centres, sums = np.arange(cells) - (cells - 1) / 2, np.zeros((cells, cells, 8))
    for y, x in np.ndindex(ink.shape[0] - 1, ink.shape[1] - 1):
        four = ink[y : y + 2, x : x + 2]
        if not four.any():
            continue
        gradient = (four[:, 1] - four[:, 0]).sum(), (four[1] - four[0]).sum()
        first = int(np.arctan2(gradient[1], gradient[0]) // (np.pi / 4)) % 8
        steps = np.linalg.solve(UNITS[first : first + 2].T, gradient)
        a, b = (np.array([y, x]) + 0.5 - margin - middle) * cells / spans
        weights = np.exp(-((a - centres[:, None]) ** 2 + (b - centres) ** 2) / (2 * 0.55**2))
        sums[:, :, [first, (first + 1) % 8]] += weights[:, :, None] * steps
    return np.cbrt(sums).ravel() / np.linalg.norm(np.cbrt(sums))


def assert_close(first, second):
    """Cubed, since a cube root magnifies the rounding of a sum near 0."""
    np.testing.assert_allclose(first**3, second**3, rtol=1e-7, atol=1e-12)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 24), st.integers(2, 24), st.integers(1, 7), st.booleans())
def test_it_follows_the_definition(height, width, cells, align):
    image = np.random.default_rng(height * width).normal(3, 2, (height, width))
    found = features([image], cells=cells, align=align)[0]
    assert_close(found, by_the_definition(image, cells, align))


def test_it_follows_the_definition_on_a_digit_and_on_a_large_one():
    for image in DIGITS[3], np.kron(DIGITS[3], np.ones((6, 5))):
        assert_close(features([image])[0], by_the_definition(image, 6, True))


@pytest.mark.parametrize("gain, ground", [(1, -7.5), (255, 1000), (1e306, 0), (1e-310, 0)])
def test_brightness_and_contrast_do_not_matter(gain, ground):
    assert_close(features(gain * DIGITS + ground), features(DIGITS))


def test_each_image_has_its_own_background():
    assert_close(features(DIGITS + np.arange(30)[:, None, None]), features(DIGITS))


def test_a_negative_has_the_opposite_directions():
    opposite = np.roll(features(16 - DIGITS).reshape(30, 36, 8), 4, axis=2)
    assert_close(opposite.reshape(30, -1), features(DIGITS))


def test_only_an_aligned_grid_follows_the_figure():
    here, there = (
        np.pad(DIGITS, ((0, 0), *pads)) for pads in ([(1, 6), (2, 9)], [(5, 2), (10, 1)])
    )
    assert_close(features(here), features(there))
    apart = features(here, align=False) - features(there, align=False)
    assert np.linalg.norm(apart, axis=1).min() > 0.5


def test_an_enlarged_digit_is_nearest_to_its_original():
    small = np.pad(DIGITS, ((0, 0), (1, 1), (1, 1)))
    large = features(ndimage.zoom(small, (1, 8, 8), order=1))
    assert ((large @ features(small).T).argmax(axis=1) == np.arange(30)).mean() > 0.9


def test_a_blank_image_gives_zeros_and_any_other_length_one():
    dot = np.zeros((8, 8))
    dot[0, 0] = 1e-300
    lengths = np.linalg.norm(features([np.full((8, 8), 5.0), np.zeros((8, 8)), dot]), axis=1)
    np.testing.assert_allclose(lengths, [0, 0, 1])


def test_the_form_of_the_table_and_its_blocks_do_not_matter(monkeypatch):
    X, expected = DIGITS.reshape(30, 64), features(DIGITS)
    monkeypatch.setattr(pixels, "_PIXELS_AT_ONCE", 7 * 64)
    for table in X.astype(np.uint8), np.asfortranarray(X), sparse.coo_matrix(X), pd.DataFrame(X):
        np.testing.assert_array_equal(GradientFeatures().fit(X[:1]).transform(table), expected)


@pytest.mark.parametrize(
    "params, message",
    [
        ({}, "not square images. Give image_shape"),
        ({"image_shape": (4, 4)}, "4x4 have 16 pixels, but the rows have 12"),
        *(({"image_shape": bad}, "must be .height") for bad in [12, "34", (-3, -4), (3, 4, 1)]),
        ({"image_shape": (3, 4), "cells": 0}, "cells must be a whole number"),
        ({"image_shape": (3, 4), "cells": 10**6}, "at most 64"),
        ({"image_shape": (3, 4), "align": "no"}, "True or False"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        GradientFeatures(**params).fit(np.ones((2, 12)))
