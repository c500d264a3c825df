"""Pictures are recorded, not drawn, and progress bars are text."""

import sys
from collections.abc import Callable, Sized
from functools import wraps
from typing import Any
from unittest.mock import patch

from grader.kernel.hosts.inert import Inert, nothing
from grader.kernel.probe.recorder import active_probe

MANY_TICKS = 20
MANY_LABELS = 200


def _patch_pyplot(pyplot: Any) -> None:
    def recording(draw: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(draw)
        def call(axes: Any, *args: Any, **kwargs: Any) -> Any:
            drawn = draw(axes, *args, **kwargs)
            for data in (*args, kwargs.get("X")):
                active_probe().see_picture(data)
            return drawn

        return call

    def unless_many(set_ticks: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(set_ticks)
        def call(axis: Any, *args: Any, **kwargs: Any) -> Any:
            many = args and isinstance(args[0], Sized) and len(args[0]) > MANY_TICKS
            return [] if many else set_ticks(axis, *args, **kwargs)

        return call

    def first_few(write: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(write)
        def call(axes: Any, *args: Any, **kwargs: Any) -> Any:
            written = vars(axes).setdefault("_written", [])
            if len(written) < MANY_LABELS:
                written.append(write(axes, *args, **kwargs))
            return written[-1]

        return call

    def save_blank(figure: Any, fname: Any, *_: Any, **__: Any) -> None:
        from PIL import Image

        Image.new("L", (1, 1)).save(fname, "PNG")

    for name in ("imshow", "pcolormesh", "pcolor", "pcolorfast", "contourf"):
        setattr(pyplot.Axes, name, recording(getattr(pyplot.Axes, name)))
    # A tick for each character, or a label in each cell, is slow to make and is only for drawing.
    pyplot.Axes.text = first_few(pyplot.Axes.text)
    axis = sys.modules["matplotlib.axis"].Axis
    axis.set_ticks, axis.set_ticklabels = map(unless_many, (axis.set_ticks, axis.set_ticklabels))
    pyplot.rcParams["figure.max_open_warning"] = 0
    pyplot.show = lambda *_, **__: pyplot.close("all")
    pyplot.Figure.colorbar = lambda *_, **__: Inert()  # as slow to make as its picture
    pyplot.Figure.savefig = save_blank
    pyplot.Figure.tight_layout = pyplot.Figure.show = pyplot.Figure.draw = nothing


def _patch_seaborn(matrix: Any) -> None:
    matrix.axis_ticklabels_overlap = lambda labels: False  # it would lay out every label


def _patch_plotly(types: Any) -> None:
    figure, assign = types.BaseFigure, types.BaseTraceType.__setitem__

    def recording(trace: Any, name: Any, value: Any) -> None:
        assign(trace, name, value)
        if name == "z":  # of a heatmap, which `px.imshow` makes too, a contour or a surface
            active_probe().see_picture(value)

    types.BaseTraceType.__setitem__ = recording
    figure.show = figure._ipython_display_ = figure.write_image = figure.write_html = nothing


def _patch_plotly_output(module: Any) -> None:
    module.show = module.write_image = module.write_html = nothing
    module.plot = module.iplot = module.init_notebook_mode = nothing


def _show_progress_as_text(notebook: Any) -> None:
    """Its own bars are widgets, which are slow to update."""
    from tqdm import std

    notebook.tqdm = notebook.tqdm_notebook = std.tqdm
    notebook.trange = notebook.tnrange = std.trange


def _spare_docstrings(artist: Any) -> None:
    """Matplotlib would list the properties of every class in its help, as it is imported."""
    artist.ArtistInspector.get_setters = lambda _: []
    artist.ArtistInspector.get_aliases = lambda _: {}


def _spare_ticks(base: Any) -> None:
    """New axes would make their ticks, only to style them."""
    create, axis = base._AxesBase.__init__, base.maxis.Axis

    @wraps(create)
    def without_ticks(*args: Any, **kwargs: Any) -> None:
        with patch.multiple(axis, set_tick_params=nothing, set_clip_path=nothing):
            create(*args, **kwargs)

    base._AxesBase.__init__ = without_ticks


SPARED = {"matplotlib.artist": _spare_docstrings, "matplotlib.axes._base": _spare_ticks}
PATCHES = {
    "matplotlib.pyplot": _patch_pyplot,
    "seaborn.matrix": _patch_seaborn,
    "plotly.basedatatypes": _patch_plotly,
    "plotly.io": _patch_plotly_output,
    "plotly.offline": _patch_plotly_output,
    "tqdm.notebook": _show_progress_as_text,
}
