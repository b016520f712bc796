"""Defects as elements, with their properties, quantities and relations."""

import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import ifcopenshell.guid

from lithoscope import progress
from lithoscope.exports.handover import Handover
from lithoscope.exports.ifc.models import Entity, Model
from lithoscope.exports.ifc.solids import Solids
from lithoscope.exports.vocabularies import AAT, GLOSSARY, THESAURUS
from lithoscope.survey.defects import Defect
from lithoscope.survey.reading import added_fields
from lithoscope.survey.tables import IDENTIFIERS
from lithoscope.survey.taxonomy import DamageClass
from lithoscope.version import __version__

PROPERTY_SET, QUANTITY_SET = "Lithoscope_Damage", "Lithoscope_Quantities"
BOX_TRANSPARENCY = 0.7
# What `deviation` adds to a survey.
FROM_CLOUD = {"DepthMm": "depth_mm", "MaxDepthMm": "max_depth_mm", "VolumeM3": "volume_m3"}


def global_id(name: str) -> str:
    """A defect's UUID is its GlobalId. Any other name gives the same one every time."""
    try:
        return ifcopenshell.guid.compress(uuid.UUID(name).hex)
    except ValueError:
        return ifcopenshell.guid.compress(uuid.uuid5(IDENTIFIERS, name).hex)


def mark_of(handover: Handover) -> str:
    """The description of everything that one survey adds, by which it is found again."""
    return f"Lithoscope survey {handover.name}"


class Writer:
    def __init__(self, model: Model, handover: Handover, solids: Solids, features: bool) -> None:
        self._model, self._handover, self._solids = model, handover, solids
        self._make, self._features = model.file.create_entity, features
        self._metre, self._square_metre = model.metre, model.square_metre
        self._history, self._mark = self._owner_history(), mark_of(handover)
        self._old = model.is_old
        self._style = cache(self._new_style)
        self._shared_property = cache(self._property)
        self._added = added_fields(handover.survey)

    def add(self, hosts: Sequence[Entity], storeys: Sequence[Entity]) -> None:
        defects = self._handover.defects
        groups: dict[tuple[str, Any], list[Entity]] = defaultdict(list)
        rows = zip(defects, self._handover.treatments, hosts, storeys, strict=True)
        for done, (defect, treatment, host, storey) in enumerate(rows, 1):
            look = self._handover.policy.taxonomy.describe(defect.key)
            feature = self._features and host is not None
            made = self._element(defect, look, feature)
            self._describe(made, defect, look, treatment)
            groups["class", look].append(made)
            groups["referenced" if feature else "contained", storey].append(made)
            if feature:
                groups["part", host].append(made)
            elif host:
                ends = {"RelatingElement": host, "RelatedElement": made}
                self._rooted("IfcRelConnectsElements", f"{defect.id} on", **ends)
            if not done % 100:
                progress.advance(done / len(defects))
        for (kind, target), members in groups.items():
            self._relate(kind, target, members)

    def _rooted(self, kind: str, name: str, **attributes: Any) -> Entity:
        # Each attribute that is set costs as much as any other, even if it is None.
        if self._history is not None:
            attributes["OwnerHistory"] = self._history
        return self._make(kind, global_id(name), Description=self._mark, **attributes)

    def _element(self, defect: Defect, look: DamageClass, feature: bool) -> Entity:
        place, shape = self._solids.shape(defect.shape, self._style(look, defect.boxed))
        kind = "IfcSurfaceFeature" if feature else "IfcBuildingElementProxy"
        named = {"Name": look.term[:255], "ObjectType": "Damage", "Tag": defect.id[:255]}
        if not self._old:
            named["PredefinedType"] = "USERDEFINED"
        return self._rooted(kind, defect.id, ObjectPlacement=place, Representation=shape, **named)

    def _describe(self, made: Entity, defect: Defect, look: DamageClass, treatment: str) -> None:
        survey, size, metre = self._handover.survey, defect.measures, self._metre
        alike = {
            "Class": defect.key,
            "Term": look.term,
            "Status": defect.status,
            "DrawnAs": defect.drawn_as,
            "Grade": defect.grade,
            "Material": defect.material,
            "Treatment": treatment,
            "SurveyDate": survey.runs[-1].survey_date,
        }
        own = {"DefectId": defect.id, "Confidence": defect.confidence, "Note": defect.note}
        added = self._added.get(defect.id, {})
        own |= {name: added.get(field) for name, field in FROM_CLOUD.items()}
        own["CloudConfirms"] = {1: "yes", 0: "no"}.get(added.get("cloud_confirms", -1))
        properties = [self._shared_property(*pair) for pair in alike.items() if pair[1]]
        properties += [self._property(name, value) for name, value in own.items() if value]
        pixel = self._solids.scale * abs(survey.grid.transform.determinant) ** 0.5
        area = size.area_m2 or size.area_px * pixel**2
        lengths = {
            "Length": size.length_m or (size.length_px or 0) * pixel,
            "Width": (size.width_mm or 0) / 1000,
            "MaxWidth": (size.max_width_mm or 0) / 1000,
        }
        # A schedule that adds up areas must not take in boxes.
        named = "BoxArea" if defect.boxed else "Area"
        quantities = [self._make("IfcQuantityArea", named, AreaValue=area * self._square_metre)]
        quantities += [
            self._make("IfcQuantityLength", name, LengthValue=value * metre)
            for name, value in lengths.items()
            if value
        ]
        for kind, name, content in (
            ("IfcPropertySet", PROPERTY_SET, {"HasProperties": properties}),
            ("IfcElementQuantity", QUANTITY_SET, {"Quantities": quantities}),
        ):
            definition = self._rooted(kind, f"{defect.id} {name}", Name=name, **content)
            ends = {"RelatedObjects": [made], "RelatingPropertyDefinition": definition}
            self._rooted("IfcRelDefinesByProperties", f"{defect.id} has {name}", **ends)

    def _property(self, name: str, value: str | float) -> Entity:
        long = name in ("Note", "Treatment")
        kind = "IfcReal" if isinstance(value, float) else "IfcText" if long else "IfcLabel"
        value = str(value)[:255] if kind == "IfcLabel" else value
        return self._make("IfcPropertySingleValue", name, NominalValue=self._make(kind, value))

    def _relate(self, kind: str, target: Any, members: list[Entity]) -> None:
        """In relations of our own, so that the host's stay as they are."""
        name = f"{self._handover.name} {kind} {getattr(target, 'GlobalId', None) or target.key}"
        if kind == "class":
            for scheme, reference in self._references(target).items():
                ends = {"RelatedObjects": members, "RelatingClassification": reference}
                self._rooted("IfcRelAssociatesClassification", f"{name} {scheme}", **ends)
        elif kind != "part":
            relation = f"IfcRel{kind.title()}InSpatialStructure"
            self._rooted(relation, name, RelatedElements=members, RelatingStructure=target)
        elif self._model.file.schema == "IFC4":
            self._rooted("IfcRelAggregates", name, RelatingObject=target, RelatedObjects=members)
        else:
            ends = {"RelatingElement": target, "RelatedSurfaceFeatures": members}
            self._rooted("IfcRelAdheresToElement", name, **ends)

    def _references(self, look: DamageClass) -> dict[str, Entity]:
        scheme = ("ICOMOS-ISCS", "2008", GLOSSARY) if look.iscs else ("Lithoscope", "1", "Classes")
        entries: dict[tuple[str, str, str], Any] = {
            scheme: (None, look.iscs or look.key, look.iscs or look.term)
        }
        if look.aat:
            entries["J. Paul Getty Trust", "2023", THESAURUS] = (
                AAT + look.aat,
                look.aat,
                look.term,
            )
        return {
            source[0]: self._make(
                "IfcClassificationReference", *entry, self._classification(source)
            )
            for source, entry in entries.items()
        }

    def _classification(self, source: tuple[str, str, str]) -> Entity:
        found = (one for one in self._model.file.by_type("IfcClassification"))
        same = next((one for one in found if (one.Source, one.Edition, one.Name) == source), None)
        return same or self._make("IfcClassification", *source[:2], None, source[2])

    def _new_style(self, look: DamageClass, boxed: bool) -> Entity:
        colour = self._make("IfcColourRgb", None, *(value / 255 for value in look.rgb))
        shading = self._make(
            "IfcSurfaceStyleRendering",
            colour,
            BOX_TRANSPARENCY * boxed,
            ReflectanceMethod="NOTDEFINED",
        )
        style = self._make("IfcSurfaceStyle", look.term[:255], "BOTH", [shading])
        return (
            self._make("IfcPresentationStyleAssignment", [style]) if self._model.is_old else style
        )

    def _owner_history(self) -> Entity:
        """IFC2X3 requires one."""
        if not self._model.is_old:
            return None
        maker = self._make("IfcOrganization", None, "Lithoscope")
        user = self._make(
            "IfcPersonAndOrganization", self._make("IfcPerson", None, "Unknown"), maker
        )
        program = self._make(
            "IfcApplication", maker, __version__, "Lithoscope", self._handover.name
        )
        return self._make(
            "IfcOwnerHistory", user, program, None, "ADDED", CreationDate=int(time.time())
        )
