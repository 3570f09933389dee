"""The named method for images: an SVM on gradient features, with virtual support vectors."""

from dataclasses import replace

from sklearn.pipeline import Pipeline

from dualform.errors import InputError
from dualform.invariance.gradients import GradientFeatures
from dualform.invariance.virtual import VirtualSupportVectors, default_step
from dualform.learners.description import Parameter
from dualform.learners.svc import SVC
from dualform.methods.recipe import Context, Recipe
from dualform.methods.widths import median_squared_distance, widths
from dualform.selection.candidates import Axes
from dualform.selection.fits import Form
from dualform.text import option

_OCTAVES = range(-1, 2)
_SVM = SVC._algorithm.description


def _estimator(context: Context) -> VirtualSupportVectors:
    shape = context.image_shape
    if shape is None:
        raise InputError(
            "svm-invariant needs rows that are grey images, and these do not look like square "
            f"ones. If they are images, give {option('image_shape', 'HxW')}. Otherwise use the "
            "method svm."
        )
    steps = [("features", GradientFeatures(shape)), ("svm", SVC(C=3))]
    step = default_step(shape)  # Spelt out, so that a saved study states it.
    return VirtualSupportVectors(Pipeline(steps), shape, shift=step, thickness=step)


def _widths(context: Context) -> Axes:
    design = context.design
    pixels = design.new_encoder(of_pixels=True).fit_transform(design.features[context.sample])
    median = median_squared_distance(GradientFeatures(context.image_shape).fit_transform(pixels))
    return {"gamma": widths(median, _OCTAVES)}


RECIPE = Recipe(
    "svm-invariant",
    "A support vector machine for grey images, which small shifts and turns do not mislead.",
    _estimator,
    _widths,
    ("gamma", "C", "class_weight", "tol"),
    tuned_part="estimator__svm",
    form=Form.PIXELS,
    description=replace(
        _SVM,
        key="svm-invariant",
        title="invariant support vector machine",
        parameters=_SVM.parameters
        | {
            "cells": Parameter("G", "cells along a side"),
            "shift": Parameter("s", "shift"),
            "rotation": Parameter("θ", "rotation"),
            "thickness": Parameter("r", "thickness"),
        },
        switches=("image_shape",),
        one_fit_serves=(),
        builds_on=_SVM.key,
    ),
)
