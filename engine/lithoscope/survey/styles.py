"""A survey's layer styles as QML: the drawing, the legend and the forms."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, tostring

from lithoscope.survey.defects import BOX, OUTLINE
from lithoscope.survey.symbols import Setting, element, line, option, patch, symbol
from lithoscope.survey.taxonomy import DamageClass, load_taxonomy

OLDEST_QGIS = "3.34.0"
GREY = "#777777"
REJECTED = DamageClass("(rejected)", "Rejected", GREY, "diagonal_cross")
# Darker and denser with severity, so that the order survives a print in grey.
GRADES = (
    DamageClass("I", "Grade I", "#fee391", "dots"),
    DamageClass("II", "Grade II", "#ec7014", "diagonal"),
    DamageClass("III", "Grade III", "#662506", "solid"),
)
STATUSES = {
    "predicted": "Predicted, not yet reviewed",
    "accepted": "Accepted",
    "rejected": "Rejected",
    "manual": "Drawn by hand",
}
DRAWN_AS = {OUTLINE: "Outline of the damage", BOX: "Box around it"}
TYPED_FIELDS = {
    "class": "Class",
    "status": "Status",
    "grade": "Grade",
    "material": "Material",
    "note": "Note",
    "drawn_as": "Drawn as",
}
# Each field's label and decimals. They follow from the shape, so nobody types them.
MEASURED_FIELDS = {
    "area_m2": ("Area (m²)", 6),
    "length_m": ("Length (m)", 3),
    "width_mm": ("Mean width (mm)", 1),
    "max_width_mm": ("Greatest width (mm)", 1),
    "orientation_deg": ("Orientation (°)", 0),
    "confidence": ("Confidence", 2),
    "area_px": ("Area (px)", 0),
    "length_px": ("Length (px)", 1),
    "width_px": ("Mean width (px)", 1),
    "max_width_px": ("Greatest width (px)", 1),
}
RECORDED_FIELDS = {
    "below_resolution": "Narrower than the image resolves",
    "id": "Identifier",
    "damage_id": "Defect",
    "run_id": "Run",
}
BOOKKEEPING_FIELDS = (
    "fid",
    "predicted_class",
    "predicted_digest",
    "predicted_grade",
    "predicted_material",
    "shape_digest",
)
# What stands for null in a QGIS drop-down.
NULL_CHOICE = "{2839923C-8B7D-419E-B84B-CA2FE9B80EC7}"
HAND_DRAWN_DEFAULTS = {"id": "uuid('WithoutBraces')", "status": "'manual'"}


def layer_style(layer: str, classes: Sequence[DamageClass]) -> str:
    """The default style of the layer `damage`, `cracks` or `coverage`."""
    if layer == "damage":
        return _document(_categories("class", classes, "Other class"), *_damage_form(classes))
    if layer == "cracks":
        return _document(_centre_lines(), *_form(classes, editable=False))
    if layer == "coverage":
        edge = symbol("fill", line("#ffffff", 0.6, 160), line("#000000", 0.25, style="dash dot"))
        return _document(_single(edge), *_form(classes, editable=False))
    raise ValueError(f"A survey has no layer {layer!r}.")


def grade_style(classes: Sequence[DamageClass]) -> str:
    """A second style for `damage`, which shows severity instead of class."""
    return _document(_categories("grade", GRADES, "Not graded"), *_damage_form(classes))


def _document(*parts: Element) -> str:
    kinds = "Symbology|Fields|Forms|AttributeTable"
    root = element("qgis", parts, version=OLDEST_QGIS, styleCategories=kinds)
    return tostring(root, encoding="unicode")


def _numbered(symbols: Sequence[Element]) -> Element:
    for number, one in enumerate(symbols):
        one.set("name", str(number))
    return element("symbols", symbols)


def _single(mark: Element) -> Element:
    return element("renderer-v2", [_numbered([mark])], type="singleSymbol")


def _categories(field: str, looks: Sequence[DamageClass], others: str) -> Element:
    """Rejected defects are a category of their own, unticked in the legend."""
    every = [*looks, DamageClass("", others, GREY, "steep"), REJECTED]
    categories = (
        element(
            "category",
            value=look.key,
            label=look.term,
            symbol=number,
            type="string",
            render=str(look is not REJECTED).lower(),
        )
        for number, look in enumerate(every)
    )
    return element(
        "renderer-v2",
        [element("categories", categories), _numbered([patch(look) for look in every])],
        type="categorizedSymbol",
        attr=f"""if("status" = 'rejected', '{REJECTED.key}', coalesce("{field}", ''))""",
    )


def _centre_lines() -> Element:
    # The plugin sets the variable on the map, for defects whose edits are not saved yet.
    unsaved = 'map_get(map_get(@lithoscope_lines, @layer_id), "damage_id")'
    shown = f"""coalesce({unsaved}, "status" IS NOT 'rejected')"""
    rule = element("rule", key="shown", symbol=0, label="Centre line", filter=shown)
    marks = _numbered([symbol("line", line("#000000", 0.2))])
    return element("renderer-v2", [element("rules", [rule], key="all"), marks], type="RuleRenderer")


def _damage_form(classes: Sequence[DamageClass]) -> list[Element]:
    defaults = (
        element("default", field=name, expression=expression, applyOnUpdate=0)
        for name, expression in HAND_DRAWN_DEFAULTS.items()
    )
    # A piece that is split off or a copy is a defect of its own.
    policies = [element("policy", field="id", policy="DefaultValue")]
    title = element("previewExpression")
    title.text = 'represent_value("class")'
    return [
        *_form(classes, editable=True),
        element("defaults", defaults),
        element("splitPolicies", policies),
        element("duplicatePolicies", policies),
        title,
    ]


def _form(classes: Sequence[DamageClass], editable: bool) -> list[Element]:
    """QGIS ignores the fields that a layer lacks, so that one list serves all three."""
    terms = {one.key: one.term for one in (*classes, *load_taxonomy().classes)}
    widgets: dict[str, tuple[str, dict[str, Setting]]] = {
        "class": _drop_down(terms),
        "status": _drop_down(STATUSES),
        "grade": _drop_down({NULL_CHOICE: "Not graded", **{one.key: one.key for one in GRADES}}),
        "drawn_as": _drop_down({NULL_CHOICE: "As its shape suggests", **DRAWN_AS}),
        "note": ("TextEdit", {"IsMultiline": True}),
        **{
            name: ("Range", {"Precision": decimals, "AllowNull": True, "Style": "SpinBox"})
            for name, (_, decimals) in MEASURED_FIELDS.items()
        },
        **{name: ("Hidden", {}) for name in BOOKKEEPING_FIELDS},
    }
    measures = {name: label for name, (label, _) in MEASURED_FIELDS.items()}
    labels = TYPED_FIELDS | measures | RECORDED_FIELDS
    fields = (
        element(
            "field",
            [element("editWidget", [element("config", [option(settings)])], type=kind)],
            name=name,
        )
        for name, (kind, settings) in widgets.items()
    )
    aliases = (element("alias", field=name, name=label) for name, label in labels.items())
    locks = (
        element("field", name=name, editable=int(editable and name in TYPED_FIELDS))
        for name in labels
    )
    columns = (
        element("column", type="field", name=name, width=-1, hidden=int(name not in labels))
        for name in (*labels, *BOOKKEEPING_FIELDS)
    )
    return [
        element("fieldConfiguration", fields),
        element("aliases", aliases),
        element("editable", locks),
        element("attributetableconfig", [element("columns", columns)]),
    ]


def _drop_down(labels: dict[str, str]) -> tuple[str, dict[str, Setting]]:
    return "ValueMap", {"map": [{label: value} for value, label in labels.items()]}
