"""Defects as BCF 2.1 topics, each with a view of its element."""

import uuid
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np
import shapely

from lithoscope.exports.handover import Handover
from lithoscope.exports.ifc.elements import global_id
from lithoscope.frames.frame import Floats, Frame
from lithoscope.survey.defects import Defect
from lithoscope.survey.symbols import element, text_element
from lithoscope.survey.tables import IDENTIFIERS


def write_topics(path: Path, handover: Handover, frame: Frame) -> int:
    """Those of grade III. `frame` is in the model's metres."""
    serious = [
        pair
        for pair in zip(handover.defects, handover.treatments, strict=True)
        if pair[0].grade == "III"
    ]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:

        def store(name: str, root: Element) -> None:
            archive.writestr(name, tostring(root, "utf-8", xml_declaration=True))

        store("bcf.version", element("Version", VersionId="2.1"))
        for defect, treatment in serious:
            topic, view = (
                str(uuid.uuid5(IDENTIFIERS, f"{defect.id} {n}")) for n in ("topic", "view")
            )
            fields = {
                "Title": f"{handover.policy.taxonomy.describe(defect.key).term}, grade III",
                "Priority": "High",
                "CreationDate": datetime.now(UTC).isoformat(timespec="seconds"),
                "CreationAuthor": "Lithoscope",
                "Description": "\n".join(filter(None, (treatment, defect.note, defect.id))),
            }
            texts = [text_element(name, value) for name, value in fields.items()]
            parts = [
                element("Topic", texts, Guid=topic, TopicType="Damage", TopicStatus="Open"),
                element("Viewpoints", [text_element("Viewpoint", "viewpoint.bcfv")], Guid=view),
            ]
            store(f"{topic}/markup.bcf", element("Markup", parts))
            store(
                f"{topic}/viewpoint.bcfv",
                element("VisualizationInfo", _view(defect, frame), Guid=view),
            )
    return len(serious)


def _view(defect: Defect, frame: Frame) -> list[Element]:
    def vector(name: str, values: Floats) -> Element:
        return element(
            name, [text_element(*pair) for pair in zip("XYZ", values.tolist(), strict=True)]
        )

    middle = shapely.get_coordinates(defect.shape.envelope.centroid)
    distance = max(1.0, 3 * shapely.minimum_bounding_radius(defect.shape) * frame.scale)
    camera = [
        vector("CameraViewPoint", frame.to_site(middle, distance)[0]),
        vector("CameraDirection", -np.array(frame.outward(middle)[0])),
        vector("CameraUpVector", frame.axes[1]),
        text_element("FieldOfView", 60),
    ]
    selected = element("Selection", [element("Component", IfcGuid=global_id(defect.id))])
    components = element("Components", [selected, element("Visibility", DefaultVisibility="true")])
    return [components, element("PerspectiveCamera", camera)]
