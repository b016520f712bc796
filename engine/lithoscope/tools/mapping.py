"""What `segment` and `detect` share: a job from their options, and its result."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from lithoscope import progress
from lithoscope.background import describe_left_out
from lithoscope.errors import LithoscopeError
from lithoscope.survey.totals import ClassTotal, add_up, describe_totals
from lithoscope.tools.declaration import About

if TYPE_CHECKING:
    from lithoscope.packs.manifest import Pack
    from lithoscope.scanning.cluster import Loader
    from lithoscope.segmentation.job import Job, Mapped


@dataclass(frozen=True)
class MappingResult:
    output: Path
    count: Annotated[int, About("Number of defects")]
    seen_px: int
    seen_m2: Annotated[float | None, About("Area seen", unit="m²")]
    classes: dict[str, ClassTotal]
    device: str
    kept: int = 0
    left_out_px: dict[str, int] = field(default_factory=dict)
    mask: Path | None = None
    surveys: list[Path] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)

    def summary(self) -> str:
        lines = [describe_totals(self.classes, self.seen_px, self.seen_m2)]
        if self.left_out_px:
            lines.append(describe_left_out(self.left_out_px, self.seen_px))
        if self.kept:
            lines.append(f"Kept as reviewed: {self.kept}")
        if self.failed:
            lines.append(f"Failed: {', '.join(self.failed)}")
        several = f"{len(self.surveys)} survey{'s' * (len(self.surveys) != 1)} in"
        where = several if self.output.is_dir() else "Survey:"
        return "\n".join([*lines, f"{where} {self.output}"])


@contextmanager
def opened_job(
    tool: str,
    pack: "Pack",
    loader: "Loader",
    *,
    device: str,
    fast: bool,
    scheduler: str | None,
    clean_background: bool,
    material: str | None,
    survey_date: str | None,
    parameters: dict[str, Any] | None = None,
    **settings: Any,
) -> Iterator["Job"]:
    """With the model loaded, here or on a cluster. `settings` are the job's other fields."""
    from lithoscope.background.finders import by_model
    from lithoscope.scanning.cluster import cluster_at
    from lithoscope.segmentation.job import Job
    from lithoscope.survey.dates import typed_day

    day = typed_day(survey_date) if survey_date else None
    recorded = {"fast": fast, "clean_background": clean_background, "material": material}
    with ExitStack() as stack:
        cluster = None
        if scheduler and scheduler.strip():
            # Only checked here: this machine may have no GPU and no weights for a second stage.
            with progress.listening(progress.Listener()):
                model = loader(pack, "cpu", True)
            cluster = stack.enter_context(cluster_at(scheduler.strip(), loader, pack, device, fast))
            progress.say(f"Model {pack.name} on {cluster.device}, at {scheduler}")
        else:
            model = loader(pack, device, fast)
        yield Job(
            tool,
            model,
            parameters=recorded | (parameters or {}),
            background=by_model if clean_background else None,
            date=day,
            cluster=cluster,
            **settings,
        )


def check_exists(image: Path) -> None:
    """Before the seconds that a model takes to load."""
    if not image.exists():
        raise LithoscopeError(f"The image {image} does not exist. Check the path.")


def mapped(image: Path, output: Path, job: "Job", mask: Path | None) -> MappingResult:
    from lithoscope.segmentation.job import map_images

    return result_of(map_images(image, output, job, mask), output, job, mask)


def result_of(done: "Mapped", output: Path, job: "Job", mask: Path | None) -> MappingResult:
    totals = add_up(list(done.surveys.values()))
    return MappingResult(
        output=output,
        count=sum(total.count for total in totals.classes.values()),
        seen_px=totals.seen_px,
        seen_m2=totals.seen_m2,
        classes=totals.classes,
        device=job.device,
        kept=totals.kept,
        left_out_px=dict(done.left_out_px),
        mask=mask,
        surveys=list(done.surveys),
        failed=done.failed,
    )
