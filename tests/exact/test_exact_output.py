import re
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.contour import ContourSet
from sympy import exp, sqrt

from dualform.errors import InputError
from dualform.exact import explain_features, hard_margin_svm, perceptron_trace
from dualform.exact.notation import Notation
from dualform.exact.numerals import parse_number
from dualform.exact.reading import read_cells
from dualform.kernels import Gaussian, Laplace, Polynomial

THREE = [[1, 3], [2, 1], [0, 1]], [1, 1, -1]
XOR = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [-1, 1, 1, -1]


def drawn_levels(figure):
    for lines in figure.axes[0].collections:
        if isinstance(lines, ContourSet) and not lines.filled:
            yield from (path.vertices for path in lines.get_paths())


@pytest.mark.parametrize(
    ("value", "text", "tex"),
    [
        (Fraction(-3, 2), "−3/2", r"-\frac{3}{2}"),
        (parse_number("1-√8/3"), "1 − 2√2/3", r"1 - \frac{2\sqrt{2}}{3}"),
        (1 - sqrt(8) / 3, "1 − 2√2/3", r"1 - \frac{2\sqrt{2}}{3}"),
        (exp(-1) / sqrt(2), "(√2/2)·exp(−1)", r"\frac{\sqrt{2}}{2}\cdot e^{-1}"),
        (0, "0", "0"),
    ],
)
def test_numbers_in_both_notations(value, text, tex):
    written = Notation().write(value)
    assert (written.text, written.tex) == (text, tex)


@pytest.mark.parametrize("text", ["3/2 = 1.5", "1/3 ≈ 0.3333", "1/1024 ≈ 0.0009766", "7"])
def test_a_decimal_is_called_equal_only_if_it_is(text):
    assert Notation().with_decimal(parse_number(text.split()[0])).text == text


def test_long_numbers_are_rounded_only_with_notice():
    svm = hard_margin_svm([0, 3**50], [-1, 1])
    assert "shown rounded" in " ".join(svm.text().split())
    assert str(svm.alpha[0]) in svm.text(full=True)
    assert "rounded" not in svm.text(full=True)


@pytest.mark.parametrize(
    "build",
    [
        lambda: hard_margin_svm(THREE[0], [r"\relax{$é}%", r"\relax{$é}%", "\x1b[2J"]),
        lambda: hard_margin_svm(*XOR, Polynomial(2, coef0=1)),
        lambda: perceptron_trace(*XOR, Laplace(1)),
        lambda: explain_features(Gaussian(1) * Polynomial(1), [1, "√2"]),
    ],
)
def test_latex_is_plain_and_balanced_and_text_fits_its_width(build):
    example = build()
    latex = example.latex()
    assert latex.isascii() and r"\relax" not in latex and "%" not in latex
    assert latex.count("{") == latex.count("}") and latex.count("$") % 2 == 0
    assert re.findall(r"\\begin{(\w+)}", latex)[1:] == re.findall(r"\\end{(\w+)}", latex)[:-1]
    assert example._repr_markdown_().startswith("#### 1.")
    assert max(map(len, example.text(60).splitlines())) <= 60 and "\x1b" not in example.text()


@pytest.mark.parametrize("offset", [0, 10**9])
def test_the_boundary_and_margins_are_drawn_where_they_are(offset):
    figure = hard_margin_svm(np.array(THREE[0]) + offset, THREE[1]).plot()
    for vertices, level in zip(drawn_levels(figure), [0, -1, 1], strict=True):
        assert len(vertices) > 10
        np.testing.assert_allclose((vertices - offset) @ [1, 0.5] - 1.5, level, atol=1e-5)


def test_rings_have_a_round_boundary_and_lift_into_three_dimensions():
    rings = read_cells(["rings"]).sample()
    figure = hard_margin_svm(rings.points, rings.labels, Polynomial(2)).plot()
    for vertices, squared_radius in zip(drawn_levels(figure), [2.5, 1, 4], strict=True):
        np.testing.assert_allclose((vertices**2).sum(axis=1), squared_radius, atol=1e-3)
    after = explain_features(Polynomial(2), rings.points, rings.labels).plot().axes[1]
    assert (after.get_xlabel(), after.get_ylabel(), after.get_zlabel()) == ("x₁²", "x₂²", "√2·x₁x₂")
    assert "linearly separable" in after.get_title()


def test_xor_before_and_after():
    after = explain_features(Polynomial(2, coef0=1), *XOR).plot().axes[1]
    assert (after.get_xlabel(), after.get_ylabel()) == ("√2·x₁", "√2·x₁x₂")
    assert "linearly separable" in after.get_title()
    assert "not separated" in explain_features(Polynomial(1), *XOR).plot().axes[1].get_title()


@pytest.mark.parametrize("kernel", [Polynomial(2, coef0=1), Gaussian(1)])
@pytest.mark.parametrize("X", [[-1, 0, 2], THREE[0]])
def test_perceptron_plots_show_in_a_notebook(kernel, X):
    figure = perceptron_trace(X, ["$a^$", "b", "$a^$"], kernel).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_three_coordinates_cannot_be_plotted():
    with pytest.raises(InputError, match="one or two coordinates"):
        hard_margin_svm([[0, 0, 0], [1, 1, 1]], [1, -1]).plot()
