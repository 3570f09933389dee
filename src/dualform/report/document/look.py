"""The sizes and colours that all figures share."""

WIDTH = 5.2  # Inches. The widest figure that is still easy to read on a phone.
FULL_WIDTH = 6.3  # The text block of the PDF. Figures wider than WIDTH scroll on a phone.
HALF_WIDTH = 3.1  # Two of these stand abreast in a panel.
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#666666"
