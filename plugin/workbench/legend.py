"""The damage layer's colours: by class or by grade, with an entry for each class in use."""

from __future__ import annotations

from functools import partial

from qgis.core import QgsCategorizedSymbolRenderer, QgsFeatureRenderer, QgsReadWriteContext
from qgis.PyQt.QtXml import QDomDocument

from .open_survey import OpenSurvey
from .requests import ask


def coloured_by(survey: OpenSurvey) -> str | None:
    """`class` or `grade`, or None for a style of the user's own."""
    renderer = survey.layer.renderer()
    rule = renderer.classAttribute() if isinstance(renderer, QgsCategorizedSymbolRenderer) else ""
    return next((field for field in ("class", "grade") if f'coalesce("{field}"' in rule), None)


def colour_by(survey: OpenSurvey, field: str) -> None:
    def apply(styles: dict[str, str]) -> None:
        survey.layer.setRenderer(_renderer(styles[field]))
        survey.layer.triggerRepaint()

    ask(survey, "styles", apply, classes=survey.keys_in_use)


def add_missing_classes(survey: OpenSurvey) -> None:
    """Colours that the user chose for the other classes stay."""
    if coloured_by(survey) == "class":
        listed = survey.layer.renderer().categoryIndexForValue
        if missing := [key for key in survey.keys_in_use if listed(key) < 0]:
            ask(survey, "styles", partial(_add, survey), classes=missing)


def _add(survey: OpenSurvey, styles: dict[str, str]) -> None:
    if coloured_by(survey) != "class":
        return
    renderer, wanted = survey.layer.renderer().clone(), _renderer(styles["class"])
    for category in wanted.categories():
        if (
            category.value() in survey.keys_in_use
            and renderer.categoryIndexForValue(category.value()) < 0
        ):
            # Ahead of the two last entries, for other classes and for the rejected.
            last = len(renderer.categories())
            renderer.addCategory(category)
            renderer.moveCategory(last, max(0, last - 2))
    survey.layer.setRenderer(renderer)
    survey.layer.triggerRepaint()


def _renderer(style: str) -> QgsFeatureRenderer:
    document = QDomDocument()
    document.setContent(style)
    element = document.documentElement().firstChildElement("renderer-v2")
    return QgsFeatureRenderer.load(element, QgsReadWriteContext())
