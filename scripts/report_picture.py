"""Put three pages of a report side by side, for docs/images/. Needs Poppler's pdftoppm.

Usage: python scripts/report_picture.py compare-customers/report.pdf docs/images/compare.png 1 2 3
"""

import io
import subprocess
import sys

from PIL import Image, ImageOps

_DOTS_PER_INCH, _GAP = 80, 12


def page_of(pdf: str, number: str) -> Image.Image:
    command = ["pdftoppm", "-png", "-r", str(_DOTS_PER_INCH), "-f", number, "-l", number, pdf]
    png = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return ImageOps.expand(Image.open(io.BytesIO(png)), 1, "silver")


if __name__ == "__main__":
    pdf, out, *numbers = sys.argv[1:]
    pages = [page_of(pdf, number) for number in numbers]
    step = pages[0].width + _GAP
    picture = Image.new("RGB", (step * len(pages) - _GAP, pages[0].height), "white")
    for place, page in enumerate(pages):
        picture.paste(page, (place * step, 0))
    picture.quantize(dither=Image.Dither.NONE).save(out, optimize=True)
