"""Pages that are one file, and work offline: the plotting library and the data are inside."""

import base64
import functools
import gzip
import json
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from memory_layer.base.dependencies import need_extra
from memory_layer.base.payload import Json, json_text
from memory_layer.base.text import printable, shorten
from memory_layer.base.times import local_time
from memory_layer.cases.traces import UNITS, SignalTrace
from memory_layer.report.downsampling import thinned
from memory_layer.signals.conditions import Values

_PAGES = Path(__file__).with_name("pages")


def _packed(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


@functools.cache
def prepare() -> Future[str]:
    """Call this early: the library is then packed on another core while the case is read."""
    need_extra("review", "a report", "jinja2", "plotly", "PIL")
    spec = find_spec("plotly")
    path = Path((spec and spec.origin) or "").with_name("package_data") / "plotly.min.js"
    return ThreadPoolExecutor(1).submit(lambda: _packed(path.read_bytes()))


def line(name: str, times: Values, values: Values, points: int, *, dashed: bool = False) -> Json:
    x, y = (
        base64.b64encode(part.astype("<f4").tobytes()).decode()
        for part in thinned(times, values, points)
    )
    return {"name": name, "x": x, "y": y, "dashed": dashed}


def panel(
    title: str, trace: SignalTrace, note: str | None, onset: float | None, lines: list[Json]
) -> Json:
    """One plot, as `pages/parts.html` and `pages/page.js` take it."""
    unit = UNITS.get(trace.channel.quantity)
    return {"title": title, "unit": unit, "note": note, "onset": onset, "lines": lines}


def shown(value: Any, length: int = 300) -> str:
    """Any value of an event or a parameter, as a short line."""
    if isinstance(value, float):
        return f"{value:.6g}"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "(not set)" if value is None else printable(shorten(text, length))


def render(template: str, plots: Mapping[str, Any], **context: Any) -> str:
    """`plots` goes to the page's script, and `context` to its template, which escapes all text."""
    library = prepare()
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            "" if value is None else printable(value) if type(value) is str else value
        ),
    )
    pages.filters |= {"shown": shown, "local_time": local_time, "at": "{:+.2f} s".format}
    data = _packed(json_text(plots).encode())
    return pages.get_template(template).render(**context, data=data, library=library.result())
