"""The six materials that rules are written for, and what else people call them."""

from functools import cache

from lithoscope.tables.reading import name_of

FAMILIES = {
    "timber": "wood wooden oak pine plank planks 木",
    "mortar": "render plaster lime stucco 灰",
    "earthen": "earth adobe cob mud mudbrick rammed 土",
    "tile": "tiles slate slates 瓦",
    "brick": "bricks brickwork 砖",
    "stone": "sandstone limestone granite marble tuff basalt ashlar rubble stonework 石",
}


@cache
def names_of(material: str) -> tuple[str, ...]:
    """From the most exact to the least: 'Red sandstone' is itself, then stone, then anything."""
    name = name_of(material)
    words = set(name.split("_"))
    families = [one for one, others in FAMILIES.items() if words & {one, *others.split()}]
    return tuple(dict.fromkeys([name, *families[:1], ""]))
