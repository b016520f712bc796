"""Class names that give material, damage and grade together, such as brick-crack-II."""

import re
import unicodedata

from lithoscope.packs.manifest import GRADES, PackClass

MATERIALS = ("timber", "brick", "tile", "earthen", "stone", "mortar")
SYNONYMS = {"wood": "timber", "earth": "earthen"}
_GAP = r"[\s_+/|,;:.()–-]"
_GRADED = re.compile(
    rf"(?P<rest>.*?)(?:^|{_GAP}+)(?P<word>(?:grade|level){_GAP}*)?(?P<grade>i{{1,3}}|[123]){_GAP}*"
)


def class_named(key: str) -> PackClass:
    """A name that does not end in a grade is a class by itself."""
    if found := _GRADED.fullmatch(unicodedata.normalize("NFKC", key).strip().lower()):
        words = [SYNONYMS.get(word, word) for word in re.split(_GAP, found["rest"]) if word]
        material = words.pop(0) if words and words[0] in MATERIALS else None
        grade = found["grade"]
        # A bare number, as in class_2, is more often a serial number than a grade.
        if not grade.isdigit() or found["word"] or (material and words):
            damage = "_".join(words) or "damage"
            grade = GRADES[int(grade) - 1] if grade.isdigit() else grade.upper()
            return PackClass(key, damage=damage, material=material, grade=grade)
    return PackClass(key)
