"""`dualform export`"""

from pathlib import Path
from typing import Annotated

import typer

from dualform.cli.console import say
from dualform.cli.options import flag
from dualform.errors import InputError
from dualform.text import counted, joined, listed


def export(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A file from `dualform train` or `save_model`.")
    ],
    out: Annotated[Path, flag("FILE", "The ONNX file to write.")],
    force: Annotated[bool, flag(None, "Replace an existing file.", name="--force")] = False,
) -> None:
    """Write an SVM, a perceptron or kernel ridge on numeric columns as ONNX."""
    from dualform.models.export import export_onnx
    from dualform.models.storage import load_model

    loaded = load_model(model)
    if out.expanduser().exists() and out.expanduser().samefile(model.expanduser()):
        raise InputError(f"{out} is the model itself. Give another name with --out.")
    columns, outputs = export_onnx(loaded, out, force)
    say(f"Wrote {out}, which gives {joined(outputs)}.")
    say(f"Its input X is a float64 table of {counted(len(columns), 'column')}: {listed(columns)}.")
