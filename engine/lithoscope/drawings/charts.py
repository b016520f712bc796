"""What every matplotlib picture shares."""

import io
from functools import cache

import matplotlib
from matplotlib.figure import Figure

from lithoscope.drawings.fonts import cjk_font


@cache
def _configure() -> None:
    from matplotlib.font_manager import FontProperties, fontManager

    fontManager.addfont(cjk_font())
    families = ["DejaVu Sans", FontProperties(fname=cjk_font()).get_name()]
    # A name with dollar signs is not a formula.
    matplotlib.rcParams.update({"font.family": families, "text.parse_math": False})


def new_figure(width: float, height: float, dpi: int = 140, tidy: bool = True) -> Figure:
    """Sizes are inches. A `tidy` one makes room for its labels by itself."""
    _configure()
    return Figure((width, height), dpi, layout="constrained" if tidy else None)


def picture_bytes(figure: Figure, kind: str = "png") -> bytes:
    buffer = io.BytesIO()
    quality = {"pil_kwargs": {"quality": 88}} if kind == "jpg" else {}
    figure.savefig(buffer, format=kind, **quality)  # type: ignore[arg-type]
    return buffer.getvalue()
