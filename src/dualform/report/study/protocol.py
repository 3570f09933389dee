"""The data, and how it was split."""

from typing import Any

import numpy as np

from dualform.report.document import Cell, Document
from dualform.report.study import splits
from dualform.report.study.context import Study
from dualform.report.study.methods import distinct
from dualform.report.study.pictures import ImageGrid
from dualform.report.study.wording import count_range, fixed, quoted, share, shortened
from dualform.text import counted, joined

_TABULATED_CLASSES = 4
_NAMED_CLASSES = 40
_SAMPLES_ABREAST = 13
_PACKAGES = {
    "python": "Python",
    "dualform": "Dualform",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "numba": "Numba",
}


def add_data(document: Document, study: Study) -> dict[str, Any]:
    data = study.results.data
    _add_classes(document, study)
    return {
        "size": [*size(study), _balance(study), _duplicates(study)],
        "credit": data["credit"] or None,
        "preparation": [] if data["is_kernel_matrix"] else data["preparation"],
        "notes": notes(study),
        "named_classes": len(study.classes) <= _NAMED_CLASSES,
        "samples": _plot_samples(document, study),
    }


def notes(study: Study) -> list[str]:
    """From reading the table, without those that the report has elsewhere."""
    data = study.results.data
    said = [*data["warnings"], *study.results.split["reasons"]]
    of_labels = "The labels are", "The task is"
    return [note for note in data["notes"] if note not in said and not note.startswith(of_labels)]


def protocol(study: Study) -> dict[str, Any]:
    settings, data = study.results.settings, study.results.data
    return {
        **{key: settings[key] for key in ("folds", "stratify", "per_class")},
        "seed": str(settings["seed"]),
        "training_rows": count_range(study.training_rows),
        "auto": settings["scale"] == "auto" and not data["is_kernel_matrix"],
        "prepares": any("training rows" in sentence for sentence in data["preparation"]),
        "kind": study.results.split["kind"],
        "why": splits.why(study),
        "how": splits.how(study),
        "units": splits.tested_units(study),
        "chooses": any(method.axes for method in study.methods),
        "foldless": [
            method.name
            for method in study.methods
            if not (method.results.arrays["fit_seconds"][..., :-1] > 0).any()
        ],
        "ratio": f"{study.results.resampling.overlap or 0:.3f}",
        "recipe": recipe(study),
        "software": _software(study),
        "hash": data["hash"][:16],
    }


def recipe(study: Study) -> str:
    """NumPy code for run `r` and fold `f`. Any but a plain random split is told in words."""
    settings, data = study.results.settings, study.results.data
    seed, lines = settings["seed"], []
    if not settings["stratify"] and study.results.split["kind"] == "random":
        lines.append(f"rng = np.random.default_rng([{seed}, 0, r])")
        if study.has_fixed_test:
            lines.append(f"train = np.arange({(~study.is_test[0]).sum()})")
        else:
            lines += [
                f"N, T = {data['rows']}, {study.is_test[0].sum()}",
                "order, u = rng.permutation(N), rng.integers(N)",
                "is_test = (np.arange(N) * T + u) % N >= N - T",
                "test, train = np.sort(order[is_test]), np.sort(order[~is_test])",
            ]
        lines.append(f"fold = np.argsort(rng.permutation(len(train))) % {settings['folds']}")
    lines.append(f"seed = np.random.SeedSequence([{seed}, 2, r, f]).generate_state(1)[0] >> 1")
    return "\n".join(lines)


def size(study: Study) -> list[str]:
    data, settings = study.results.data, study.results.settings
    own_rows = data["rows"] - (data["test_rows"] or 0)
    features = f"with {counted(data['features'], 'feature')} each"
    if data["is_kernel_matrix"]:
        features = "given as a precomputed kernel matrix"
    sentences = [
        f"The data set {quoted(data['name'])} has {data['rows_in_source']:,} rows, {features}."
    ]
    if own_rows < data["rows_in_source"]:
        drawn = "with the classes in their real shares"
        if study.results.manifest["format"] < 3:
            drawn = f"up to {settings['per_class']:,} of each class"
        sentences.append(f"The study uses {own_rows:,} of them, drawn once at random, {drawn}.")
    if data["test_rows"]:
        sentences.append(
            f"The test set, {quoted(data['test_name'])}, adds {counted(data['test_rows'], 'row')}."
        )
    if shape := data["image_shape"]:
        sentences.append(f"A row is a grey image of {shape[0]} × {shape[1]} pixels.")
    if data["groups"]:
        sentences.append(f"The rows fall into {counted(data['groups'], 'group')}.")
    column = f" ({data['label_name']})" if data["label_name"] else ""
    if not study.classes:
        low, middle, high = map(study.quantity, np.percentile(study.labels, [0, 50, 100]))
        span = f"runs from {low} to {high}, with a median of {middle}"
        return [*sentences, f"The label{column} {span}."]
    sentences.append(f"The label{column} has {data['classes']:,} classes.")
    trained = np.unique(study.labels[:own_rows])
    if unseen := [quoted(text) for c, text in enumerate(study.classes) if c not in trained]:
        sentences.append(f"Only the test set holds {joined(unseen)}, which no method can predict.")
    return sentences


def _balance(study: Study) -> str:
    sizes = study.results.class_sizes
    if sizes.min() == sizes.max():
        return f"Each class has {sizes[0]:,} rows."
    small, large = (
        f"{sizes[c]:,} ({quoted(study.classes[c])}, {share(sizes[c], sizes.sum())})"
        for c in (sizes.argmin(), sizes.argmax())
    )
    return f"The number of rows in a class runs from {small} to {large}."


def _duplicates(study: Study) -> str:
    data = study.results.data
    copies, conflicts = data["duplicate_rows"], data["duplicates_with_another_label"]
    if not copies:
        return "No two rows have the same features."
    labelled = f"{conflicts:,} of them with a new label" if conflicts else "with the same label"
    repeat = "row repeats" if copies == 1 else "rows repeat"
    return f"{copies:,} {repeat} the features of an earlier row, {labelled}. None was removed."


def _add_classes(document: Document, study: Study) -> None:
    sizes = study.results.class_sizes
    rows: list[list[Cell]] = [
        [label, count, fixed(100 * count / sizes.sum(), 1)]
        for label, count in zip(study.classes, sizes, strict=True)
    ]
    document.table("classes", ["Class", "Rows", "Share (%)"], rows)
    if len(sizes) <= _TABULATED_CLASSES or sizes.min() == sizes.max():
        return
    names = shortened(study.classes, 16)
    upright = len(sizes) <= _NAMED_CLASSES and len(sizes) * (max(map(len, names)) + 1) > 60
    with document.figure("balance", height=2.2 if upright else 1.3) as figure:
        axes = figure.subplots()
        if len(sizes) <= _NAMED_CLASSES:
            axes.bar(range(len(sizes)), sizes, width=0.7)
            axes.set_xticks(range(len(sizes)), names, rotation=90 * upright)
            axes.set_xlabel("Class")
        else:
            axes.stairs(np.sort(sizes)[::-1], fill=True)
            axes.set_xlabel("Classes, from the largest to the smallest")
        axes.set_ylabel("Rows")
        axes.grid(False, axis="x")


def _plot_samples(document: Document, study: Study) -> dict[str, Any] | None:
    arrays = study.results.arrays
    if "sample_images" not in arrays:
        return None
    images, labels = arrays["sample_images"], study.labels[arrays["sample_rows"]]
    classes = np.unique(labels)
    bands = -(-len(classes) // _SAMPLES_ABREAST)
    abreast, depth = -(-len(classes) // bands), max(1, 3 // bands)
    names = shortened(study.classes, max(5, 56 // max(abreast, 7)))
    grid = ImageGrid(images, abreast, bands * (depth + 0.45), most_inches=0.7)
    with document.figure("samples", *grid.inches) as figure:
        grid.open(figure)
        for place, label in enumerate(classes):
            column, top = place % abreast, place // abreast * (depth + 0.45) + 0.45
            grid.write(column, top - 0.18, names[label])
            for line, image in enumerate(images[labels == label][:depth]):
                grid.draw(column, top + line, image)
    return {"shading": grid.shading, "classes": len(classes)}


def _software(study: Study) -> list[str]:
    """A folder may have been carried on after an upgrade, or on another machine."""
    texts = {}
    for method in study.methods:
        entry = method.results.entry
        versions = joined(f"{_PACKAGES.get(n, n)} {v}" for n, v in entry["versions"].items())
        texts[method.name] = f"{versions}, on {entry['machine']}"
    kinds = distinct(texts.values())
    if len(kinds) == 1:
        return [f"The study ran with {kinds[0]}."]
    return [f"{joined(n for n in texts if texts[n] == kind)} ran with {kind}." for kind in kinds]
