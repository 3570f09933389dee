"""One Typst source gives a PDF and an HTML page, with figures and tables as files. Internal.

Python computes; the source, anywhere under `report/`, words and places:

    document = Document(folder)
    with document.figure("curve") as figure:
        figure.subplots().plot(degrees, errors)
    document.table("errors", ["Degree", "Error (%)"], [[1, Spread(8.7, 0.4)]])
    document.write(Path(__file__).with_name("report.typ"), {"name": users_file_name})

    #import "/document/template.typ": *
    #show: report.with(title: [A study of #data.name])
    = Results
    #refer("curve") draws #refer("errors").
    #plot("curve")[Test error against the degree.]
    #results("errors")[Mean ± standard deviation.]

Every string arrives as JSON and stays plain text. Only `markup` is evaluated. Matplotlib and Typst
are imported by the first figure, since the terminal's verdict needs this package and not them.
"""

from dualform.report.document.look import COLOURS, FULL_WIDTH, GREY, HALF_WIDTH, MARKERS, WIDTH
from dualform.report.document.tables import Cell, Number, Spread
from dualform.report.document.text import markup, scientific
from dualform.report.document.writer import Document

__all__ = [
    "COLOURS",
    "FULL_WIDTH",
    "GREY",
    "HALF_WIDTH",
    "MARKERS",
    "WIDTH",
    "Cell",
    "Document",
    "Number",
    "Spread",
    "markup",
    "scientific",
]
