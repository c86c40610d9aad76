"""The first pass as an SVG bar chart: for each family, a bar for each library."""

from html import escape
from statistics import geometric_mean

from benchmarks.harness import figure
from benchmarks.inputs import FAMILIES
from benchmarks.libraries import LIBRARIES, OURS
from benchmarks.report import rows_of
from benchmarks.suites import Cell

WIDTH, MARGIN, LABELS, LONGEST_BAR, ROW = 720, 16, 150, 470, 20
OUR_COLOR, OTHER_COLOR = "#1f6feb", "#afb8c1"


def _speeds(cells: list[Cell], models: tuple[str, ...]) -> dict[str, float]:
    """Geometric means, for the libraries that have a figure in every row of these models."""
    rows = [row for (model, _), row in rows_of("first", cells).items() if model in models]
    speeds = {
        library: geometric_mean([row[library].value for row in rows])
        for library in LIBRARIES
        if rows and all(library in row and row[library].value for row in rows)
    }
    return dict(sorted(speeds.items(), key=lambda item: -item[1]))


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def svg(cells: list[Cell]) -> str:
    groups = {family: _speeds(cells, models) for family, models in FAMILIES.items()}
    groups = {family: speeds for family, speeds in groups.items() if speeds}
    if not groups:
        raise ValueError("the chart needs results of the suite named first")
    scale = LONGEST_BAR / max(max(speeds.values()) for speeds in groups.values())
    y = MARGIN + ROW
    title = "Encoding on one core, first pass, in MB/s (geometric mean of models and corpora)"
    parts = [_text(MARGIN, y - 6, title, 'font-size="15"')]
    for family, speeds in groups.items():
        y += ROW * 3 // 2
        parts.append(_text(MARGIN, y, family, 'font-weight="bold"'))
        for library, speed in speeds.items():
            y += ROW
            color = OUR_COLOR if library == OURS else OTHER_COLOR
            size = f'width="{speed * scale:.1f}" height="{ROW - 5}"'
            parts += [
                _text(LABELS - 8, y, library, 'text-anchor="end"'),
                f'<rect x="{LABELS}" y="{y - 12}" {size} fill="{color}"/>',
                _text(LABELS + speed * scale + 6, y, figure(speed)),
            ]
    frame = f'width="{WIDTH}" height="{y + MARGIN}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {frame} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {frame} fill="white"/>', *parts, "</svg>\n"])
