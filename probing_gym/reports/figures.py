"""What all figures share. They never go through pyplot, so none needs a display or leaks."""

import base64
import io
import re
import warnings
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from probing_gym.errors import InputError
from probing_gym.files import check_output, write_whole
from probing_gym.text import cut_short, printable

COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#6A3D9A",
    "#8C564B",
    "#000000",
    "#999999",
)
"""The first six stay apart under the common kinds of colour blindness."""
MARK = "Drawn by probing-gym"
METADATA = {
    ".png": {"Software": MARK},
    ".pdf": {"Creator": MARK, "CreationDate": None},
    ".svg": {"Creator": MARK, "Date": None},
}
"""For each kind of file that `save` writes. Without a date, the same figure has the same bytes."""


class NotebookFigure(Figure):
    """A figure that a notebook shows even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        return png(self)


def new_figure(width: float = 7.0, height: float = 4.2) -> tuple[Figure, Axes]:
    """A figure, in inches, with one set of axes."""
    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    return figure, tidy(figure.add_subplot())


def tidy(axes: Axes) -> Axes:
    """`axes` in the house style."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#E6E6E6", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.set_prop_cycle(color=COLOURS)
    return axes


def label(text: str, longest: int = 40) -> str:
    """Users' text for a figure: shortened, and never read as a formula."""
    return cut_short(printable(text), longest).replace("$", r"\$")


def png(figure: Figure, **options: Any) -> bytes:
    """`figure` as a PNG file's bytes."""
    return _drawn(figure, format="png", **options)


def check_figure(flag: str, path: Path) -> None:
    """Refuse a `path` that `save` cannot write, or that holds anything but one of its figures."""
    if path.suffix.lower() not in METADATA:
        raise InputError(f"{flag} names {path}. End it in {', '.join(METADATA)}.")
    is_ours = path.is_file() and MARK.encode() in path.read_bytes()  # A PDF says so at its end.
    check_output(flag, path, (), re.compile("") if is_ours else None)


def save(figure: Figure, path: Path) -> None:
    """Write `figure` as PNG, PDF or SVG, by the suffix of `path`."""
    suffix = path.suffix.lower()
    # Many publishers refuse the Type 3 fonts that Matplotlib would put in a PDF.
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": MARK}):
        write_whole(path, _drawn(figure, format=suffix[1:], metadata=METADATA[suffix]))


def _drawn(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # It is drawn as a box.
        figure.savefig(buffer, **{"dpi": 130, **options})
    return buffer.getvalue()


def data_url(figure: Figure) -> str:
    """`figure` as the `src` of an image in a self-contained page."""
    return "data:image/png;base64," + base64.b64encode(png(figure)).decode("ascii")
