"""From a Typst source and its content to the files of both formats."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import typst

from dualform.report.document.fonts import available_fonts, warn_of_missing_glyphs

_ROOT = Path(__file__).parent.parent
# A browser may break the line between a formula and the full stop after it.
_PUNCTUATED_MATH = re.compile(rb"<math>(?:(?!</math>).)*</math>[.,;:)]+")
_UNBROKEN = rb'<span class="unbroken">\g<0></span>'
_FIGURE_PAGE = b"""#set page(width: auto, height: auto, margin: 0pt)
#set document(date: none)
#image(bytes(sys.inputs.svg))"""


def typeset(source: Path, content: dict[str, Any]) -> dict[str, bytes]:
    """The report as PDF and HTML, and each figure as PDF, under their paths in the folder."""
    inputs = {"content": json.dumps(content, ensure_ascii=False, allow_nan=False)}
    jobs: dict[str, tuple[Any, dict[str, str]]] = dict.fromkeys(
        ("report.pdf", "report.html"), (source, inputs)
    )
    for name, figure in content["figures"].items():
        jobs[f"figures/{name}.pdf"] = _FIGURE_PAGE, {"svg": figure["svg"]}
    # Typst releases the GIL. The PDF takes about as long as all the rest, so two threads suffice.
    with available_fonts() as fonts, ThreadPoolExecutor(2) as pool:
        compiled = pool.map(lambda name: _compile(*jobs[name], Path(name).suffix[1:], fonts), jobs)
        files = dict(zip(jobs, compiled, strict=True))
        warn_of_missing_glyphs(inputs["content"], fonts)
    return files | {"report.html": _PUNCTUATED_MATH.sub(_UNBROKEN, files["report.html"])}


def _compile(source: Any, inputs: dict[str, str], kind: Any, fonts: typst.Fonts) -> bytes:
    root: Any = _ROOT
    try:
        return typst.compile(source, root=root, font_paths=fonts, format=kind, sys_inputs=inputs)
    except typst.TypstError as error:
        error.add_note(error.diagnostic)  # The message alone does not say where.
        raise
