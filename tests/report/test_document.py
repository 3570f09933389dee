import base64
import csv
import re
import shutil
import subprocess
import warnings
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import typst
from hypothesis import given
from hypothesis import strategies as st

from dualform.errors import DualformWarning
from dualform.report.document import Document, Number, Spread, latex, markup

LABELS = ["<b>x</b>", "#(1+1)", "$5_a", "$a$", "=1+1", "*a* -- @b", "Ёлка", "ελιά"]
SOURCE = b"""#import "/document/template.typ": *
#show: report.with(title: data.labels.first(), subtitle: [Below], lead: callout[Findings.])
= Results
#for name in data.labels [Label #name; is here. ]
#rich(data.sentence) See #refer("curve") and #refer("errors").
$ sum_(i=1)^n x_i^2 $
#plot("curve")[A curve of #data.labels.first()]
#results("errors")[Errors.]
"""


def write(folder, labels):
    document = Document(folder)
    with document.figure("curve") as figure:
        axes = figure.subplots()
        axes.semilogy(np.geomspace(1, 1e6, len(labels)))
        axes.set_xticks(range(len(labels)), labels)
    rows = [[label, Spread(2.5, 0.125), Number(1 / 3, "0.33", bold=True), None] for label in labels]
    document.table("errors", ["Label", "Error (%)", "γ", "Note"], rows)
    sentence = markup("Best: *#name;* at $d = #d$.", name=labels[1], d=np.int64(3))
    document.write(SOURCE, {"labels": labels, "sentence": sentence})
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("document"), LABELS)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.addresses = "", set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def svg_texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_html_is_one_offline_file_with_mathematics_and_contents(folder):
    page = Page(folder / "report.html")
    assert {"math", "nav", "table", "img"} <= page.tags
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert "See Figure 1 and Table 1" in page.text.replace("\xa0", " ")


def test_labels_stay_text_in_html(folder):
    page = Page(folder / "report.html")
    assert not {"b", "script"} & page.tags
    assert all(f"Label {label} is here" in page.text for label in LABELS)
    assert "Best: #(1+1) at" in page.text


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
@pytest.mark.parametrize("name", ["report.pdf", "figures/curve.pdf"])
def test_labels_stay_text_in_pdf(folder, name):
    text = subprocess.check_output(["pdftotext", "-raw", folder / name, "-"], encoding="utf-8")
    assert all(label in text for label in LABELS)


def test_labels_stay_text_in_figures_and_log_axes_need_no_markup(folder):
    saved = (folder / "figures/curve.svg").read_bytes()
    assert {*LABELS, "10⁶"} <= set(svg_texts(saved))
    (shown,) = (a for a in Page(folder / "report.html").addresses if a.startswith("data:"))
    assert base64.b64decode(shown.partition(",")[2]) == saved


def test_csv_holds_full_numbers_and_no_formula(folder):
    with (folder / "tables/errors.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["Label", "Error (%) mean", "Error (%) std", "γ", "Note"]
    assert rows[0] == ["<b>x</b>", "2.5", "0.125", str(1 / 3), ""]
    assert rows[4][0] == "'=1+1"


def test_latex_is_escaped(folder):
    source = (folder / "tables/errors.tex").read_text(encoding="utf-8")
    assert r"Label & Error (\%) & $\gamma$ & Note \\" in source
    assert r"\$5\_a & 2.50 $\pm$ 0.12 & \textbf{0.33} & – \\" in source
    assert r"\#(1+1)" in source and "ελιά" in source and "-{}-" in source
    assert latex.cell("2 × 10⁻¹²") == r"2 $\times$ 10$^{-12}$"


@given(st.text(alphabet="\\{}$&#^_%~[]ab \n"))
def test_no_text_leaves_a_live_latex_character(text):
    inert = r"\\text[a-z]+\{\}|\\[#$%&_{}]|\{[][]\}"
    assert set(re.sub(inert, "", latex.cell(text))) <= set("ab ")


def test_control_characters_and_undecodable_names_are_replaced(tmp_path):
    write(tmp_path, ["a\x00b", "c"])
    assert "a\ufffdb" in svg_texts((tmp_path / "figures/curve.svg").read_bytes())
    Document(tmp_path).write(b"#json(bytes(sys.inputs.content)).data.file", {"file": "caf\udce9"})
    assert "caf\ufffd" in Page(tmp_path / "report.html").text


def test_other_scripts_reach_the_html_even_without_a_font(tmp_path):
    labels = ["猫", "قطة", "बिल्ली"]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", DualformWarning)
        write(tmp_path, labels)
    assert all(label in Page(tmp_path / "report.html").text for label in labels)
    assert set(labels) <= set(svg_texts((tmp_path / "figures/curve.svg").read_bytes()))


def test_a_character_that_no_font_has_is_reported(tmp_path):
    with pytest.warns(DualformWarning, match="No installed font has"):
        write(tmp_path, ["a", "\U0001e290\U00012f90\U00016a70"])


def test_the_same_content_gives_the_same_bytes(folder, tmp_path):
    write(tmp_path, LABELS)
    for name in ("report.html", "report.pdf", "figures/curve.pdf"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_a_failed_compilation_writes_nothing(tmp_path):
    document = Document(tmp_path)
    document.table("errors", ["a"], [[1]])
    with pytest.raises(typst.TypstError):
        document.write(b"#unknown", {})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["../up", "", "taken"])
def test_names_are_safe_and_unique(name):
    document = Document(Path("unused"))
    document.table("taken", ["a"], [])
    with pytest.raises(ValueError, match=r"[Nn]ame"):
        document.table(name, ["a"], [])
