"""The algorithms as a study's report defines them. KEY.typ is for the `Description` of that key.

An algorithm without a file is defined by its description's summary, or by its recipe's words.
A file is one Typst dictionary:

- `title`, and `body`, a function of the values that each parameter and switch has in the study,
  and of the `format` of its folder.
- `training` and `predicting`: the costs for m rows of n features, with the kernel values given.
- `symbols`, optional: what the other letters in the costs stand for.
- `if-fixed`, optional: a remark for each parameter, in case it was not cross-validated.
- `asks-neighbours`, optional: true if it predicts from the nearest rows, with no weighted sum.
"""

from pathlib import Path


def typst_sources() -> dict[str, str]:
    return {path.stem: path.read_text("utf-8") for path in Path(__file__).parent.glob("*.typ")}
