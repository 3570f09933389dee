"""The fonts that the PDF can draw with."""

import shutil
import tempfile
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import typst
from matplotlib.ft2font import FT2Font

from dualform.errors import DualformWarning


@contextmanager
def available_fonts() -> Iterator[typst.Fonts]:
    """The system's fonts, Typst's own, and the DejaVu that Matplotlib measured figures with.

    Typst takes whole folders only. Matplotlib's also holds Last Resort, whose placeholders for
    every character would be chosen before a real font, so DejaVu is copied out of it.
    """
    with tempfile.TemporaryDirectory() as folder:
        for font in Path(matplotlib.get_data_path(), "fonts", "ttf").glob("DejaVu*.ttf"):
            shutil.copyfile(font, Path(folder, font.name))
        yield typst.Fonts(font_paths=[folder])


def warn_of_missing_glyphs(text: str, fonts: typst.Fonts) -> None:
    missing = {c for c in set(text) if not c.isascii() and unicodedata.category(c)[0] in "LNPS"}
    paths = {font.path for font in fonts.fonts() if font.path}
    for path in sorted(paths, key=lambda path: not path.endswith("DejaVuSans.ttf")):
        if not missing:
            return
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):  # A bitmap font, which FreeType cannot scale.
            continue
        missing = {c for c in missing if not font.get_char_index(ord(c))}
    if missing:
        warnings.warn(
            f"No installed font has {' '.join(sorted(missing)[:5])}, so the PDF files show boxes "
            "in their place. The HTML is complete. Install a font for that script, such as Noto, "
            "and write the report again.",
            DualformWarning,
            stacklevel=3,
        )
