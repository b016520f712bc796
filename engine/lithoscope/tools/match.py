"""Where two statues correspond."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope.storage import staged_folder
from lithoscope.tools.declaration import About, tool

SIDE = 512
KEYPOINTS = 2000


@dataclass(frozen=True)
class MatchResult:
    output: Path
    matched: Annotated[bool, About("Enough matches agree")]
    matches: Annotated[int, About("Verified matches")]
    candidates: int
    missing_percent: Annotated[float | None, About("Share of the reference missing", unit="%")]
    table: Annotated[Path, About("Correspondences", kind="file")]
    picture: Annotated[Path, About("Picture", kind="file")]
    overlay: Annotated[Path | None, About("Overlay", kind="file")]

    def summary(self) -> str:
        if not self.matched:
            return f"No match: too few of {self.candidates} candidates agree.\nIn: {self.output}"
        return (
            f"{self.matches} of {self.candidates} candidate matches agree. About "
            f"{self.missing_percent:.0f}% of the reference is missing or differs.\n"
            f"In: {self.output}"
        )


@tool("Match two statues", group="Statues")
def match(
    a: Annotated[Path, About("Damaged statue", "A photo.", kind="raster")],
    b: Annotated[Path, About("Reference", "A photo of the intact one.", kind="raster")],
    *,
    output: Annotated[Path, About("Folder", "For the results.", kind="folder", written=True)],
    mirror: Annotated[bool, About("Mirror the reference", "For a mirrored twin.")] = False,
) -> MatchResult:
    """Draw the SIFT correspondences of two statues, and lay the reference over the damaged one.

    The overlay outlines what the reference has and the statue lacks. Too few matches is a result,
    not an error.
    """
    from lithoscope.statues import comparing
    from lithoscope.statues.keypoints import Keypoints, correspond
    from lithoscope.statues.sources import read_photo

    statue, reference = (read_photo(path, SIDE).fitted(SIDE) for path in (a, b))
    reference = reference.mirrored() if mirror else reference
    found = [Keypoints.of(one, KEYPOINTS) for one in (statue, reference)]
    matches = correspond(*found)
    count, missing = int(matches.verified.sum()), None
    title = f"{a.stem} and {b.stem}: {f'{count} verified matches' if count else 'no match'}"
    with staged_folder(output, comparing.MARKER, outdates=["overlay.png"]) as folder:
        comparing.write_matches(folder / comparing.MARKER, statue, reference, matches)
        comparing.draw_matches(folder / "matches.png", [statue, reference], found, matches, title)
        if matches.motion is not None:
            overlay = folder / "overlay.png"
            missing = comparing.draw_overlay(overlay, statue, reference, matches.motion)
    return MatchResult(
        output=output,
        matched=bool(count),
        matches=count,
        candidates=len(matches.ratios),
        missing_percent=missing,
        table=output / comparing.MARKER,
        picture=output / "matches.png",
        overlay=output / "overlay.png" if count else None,
    )
