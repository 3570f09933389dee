"""Make docs/theory/complexity-proofs.md from the proofs in the lab's report. Needs Pandoc."""

import hashlib
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCES = [ROOT / f"src/dualform/report/complexity/{name}.typ" for name in ("proofs", "majority")]
HEAD = """\
<!-- Made by scripts/proofs_page.py from proofs.typ and majority.typ, SHA-256 {digest}. -->

# Sample complexity: theorems and proofs

The report of [`dualform complexity`](../reference/complexity.md) prints these proofs and plots
each bound against measurements.

"""


def main() -> None:
    source = "\n".join(path.read_text(encoding="utf-8") for path in SOURCES)
    command = ["pandoc", "--from=typst", "--to=gfm", "--columns=100"]
    body = subprocess.run(
        command, input=source, stdout=subprocess.PIPE, encoding="utf-8", check=True
    ).stdout
    # GitHub typesets a formula only if it stays on one line.
    body = re.sub(r"\$`.*?`\$", lambda math: re.sub(r"\n(> )?", " ", math[0]), body, flags=re.S)
    head = HEAD.format(digest=hashlib.sha256(source.encode()).hexdigest()[:16])
    (ROOT / "docs/theory/complexity-proofs.md").write_text(head + body, encoding="utf-8")


if __name__ == "__main__":
    main()
