"""Takes out of a model what an earlier export of the same survey put in."""

from lithoscope.exports.ifc.models import Entity, Model

# What our entities point to but do not own.
SHARED = ("IfcRepresentationContext", "IfcClassification")


def remove_earlier(model: Model, mark: str, ids: set[str]) -> None:
    """`mark` is the description of the survey's entities, and `ids` its defects' GlobalIds."""
    file = model.file
    ours = {
        one for one in file.by_type("IfcRoot") if one.Description == mark or one.GlobalId in ids
    }
    doomed: dict[Entity, None] = {}
    waiting = sorted(ours, key=lambda one: one.is_a("IfcRelationship"))
    while waiting:
        entity = waiting.pop()
        foreign = entity.is_a("IfcRoot") and entity not in ours
        if entity in doomed or foreign or not entity.id() or any(map(entity.is_a, SHARED)):
            continue
        doomed[entity] = None
        waiting += file.traverse(entity, 1)[1:]
        if entity.is_a("IfcExtrudedAreaSolid"):
            waiting += entity.StyledByItem
    _spare_what_others_use(model, doomed, ours)
    # Whatever points at an entity goes before it, or would be rewritten once for each.
    for entity in sorted(doomed, key=lambda one: -one.id()):
        file.remove(entity)


def _spare_what_others_use(model: Model, doomed: dict[Entity, None], ours: set[Entity]) -> None:
    """A program that saved the model again may have shared points and histories with its own."""
    used = [
        entity
        for entity in doomed
        if entity not in ours and any(one not in doomed for one in model.file.get_inverse(entity))
    ]
    for entity in used:
        for part in model.file.traverse(entity):
            doomed.pop(part, None)
