"""Takes out of a model what an earlier export of the same survey put in."""

from lithoscope.exports.ifc.models import Entity, Model

# What our entities point to but do not own.
SHARED = ("IfcRepresentationContext", "IfcClassification")


def remove_earlier(model: Model, mark: str, ids: set[str]) -> None:
    """`mark` is the description of the survey's entities, and `ids` its defects' GlobalIds."""
    file = model.file
    ours = {
        one.id(): one
        for one in file.by_type("IfcRoot")
        if one.Description == mark or one.GlobalId in ids
    }
    # By number, as an entity is slow to hash and to ask. A bare value, such as a label, has 0.
    met = {0, *(one.id() for kind in ("IfcRoot", *SHARED) for one in file.by_type(kind))}
    solids = {one.id() for one in file.by_type("IfcExtrudedAreaSolid")}
    doomed, waiting, doubtful = dict(ours), list(ours), []
    while waiting:
        entity = doomed[number := waiting.pop()]
        styles = entity.StyledByItem if number in solids else ()
        for part in (*file.traverse(entity, 1)[1:], *styles):
            if (its := part.id()) not in met:
                met.add(its)
                doomed[its] = part
                waiting.append(its)
                if styles or file.get_total_inverses(part) > 1:
                    doubtful.append(part)
    _spare_what_others_use(model, doomed, doubtful)
    # Whatever points at an entity goes before it, or would be rewritten once for each.
    for number in sorted(doomed, reverse=True):
        file.remove(doomed[number])


def _spare_what_others_use(model: Model, doomed: dict[int, Entity], doubtful: list[Entity]) -> None:
    """A program that saved the model again may have shared points and histories with its own."""
    used = [
        entity
        for entity in doubtful
        if any(one.id() not in doomed for one in model.file.get_inverse(entity))
    ]
    for entity in used:
        for part in model.file.traverse(entity):
            doomed.pop(part.id(), None)
