"""A document as plain blocks, which become one HTML file or a PDF. Their text stays text."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lithoscope.drawings.fonts import cjk_font
from lithoscope.storage import staged_file, staging_folder

HERE = Path(__file__).parent
Block = dict[str, Any]


def figure(value: float | None, unit: str = "") -> str:
    """Three significant digits, or whole units."""
    if value is None or not math.isfinite(value):
        return "–"
    size = abs(float(f"{value:.3g}"))
    decimals = next((at for at in range(6) if size >= 10 ** (2 - at)), 6 if size else 0)
    return f"{value:,.{decimals}f}{'' if unit in ('', '%') else ' '}{unit}"


def money(value: float | None) -> str:
    return "–" if value is None or not math.isfinite(value) else f"{value:,.2f}"


@dataclass
class Document:
    title: str
    subtitle: str
    logo: str | None = None
    blocks: list[Block] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    def keep(self, picture: bytes, kind: str = "jpeg") -> str:
        self.pictures[name := f"{len(self.pictures)}.{kind}"] = picture
        return name

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def paragraph(self, text: str, alert: bool = False) -> None:
        self.blocks.append({"kind": "alert" if alert else "paragraph", "text": text})

    def headlines(self, figures: dict[str, str]) -> None:
        self.blocks.append({"kind": "headlines", "rows": list(figures.items())})

    def table(self, header: str, rows: Sequence[Sequence[Any]]) -> None:
        """Headings are parted by `|`. One that starts with `>` has its column set to the right."""
        names = header.split("|")
        self.blocks.append(
            {
                "kind": "table",
                "header": [name.removeprefix(">") for name in names],
                "right": [name.startswith(">") for name in names],
                "rows": [["–" if cell is None else str(cell) for cell in row] for row in rows],
            }
        )

    def facts(self, facts: dict[str, Any], picture: bytes | None = None, title: str = "") -> None:
        rows = [(name, str(value)) for name, value in facts.items() if value not in (None, "", "–")]
        shown = self.keep(picture) if picture else None
        self.blocks.append({"kind": "facts", "title": title, "rows": rows, "picture": shown})

    def picture(self, picture: bytes, caption: str) -> None:
        self.blocks.append({"kind": "picture", "picture": self.keep(picture), "text": caption})

    def write(self, path: Path) -> None:
        content = self._pdf(path) if path.suffix.lower() == ".pdf" else self._html().encode()
        with staged_file(path) as draft:
            draft.write_bytes(content)

    def _html(self) -> str:
        import jinja2

        def embedded(name: str) -> str:
            data = base64.b64encode(self.pictures[name]).decode()
            return f"data:image/{name.partition('.')[2]};base64,{data}"

        template = jinja2.Template((HERE / "report.html").read_text("utf-8"), autoescape=True)
        return template.render(vars(self), embedded=embedded)

    def _pdf(self, path: Path) -> bytes:
        import matplotlib
        import typst

        fonts = [cjk_font().parent, Path(matplotlib.get_data_path()) / "fonts" / "ttf"]
        with staging_folder(path) as folder:
            data = json.dumps({**vars(self), "pictures": None}).encode()
            source = (HERE / "report.typ").read_bytes()
            for name, content in (self.pictures | {"data.json": data, "main.typ": source}).items():
                (folder / name).write_bytes(content)
            return typst.compile(
                str(folder / "main.typ"), font_paths=list(map(str, fonts)), ignore_system_fonts=True
            )
