"""Control points say where a facade orthophoto stands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from lithoscope.tools.declaration import About, tool
from lithoscope.tools.options import PixelSize


@dataclass(frozen=True)
class FrameResult:
    output: Path
    rmse: Annotated[float, About("RMSE", unit="m")]
    residuals: dict[str, float]
    radius: float | None

    def summary(self) -> str:
        lines = [f"  {name}: {1000 * miss:.1f} mm" for name, miss in self.residuals.items()]
        lines += [f"Radius: {self.radius:.3f} m"] if self.radius else []
        return "\n".join([f"RMSE {1000 * self.rmse:.1f} mm", *lines, f"Frame: {self.output}"])


@tool("Place a facade", group="Point clouds")
def frame(
    image: Annotated[Path, About("Orthophoto", "The elevation to place.", kind="raster")],
    *,
    control_points: Annotated[
        Path,
        About(
            "Control points",
            "A table with u and v, the image's map coordinates, and the site's x, y and z.",
            kind="file",
        ),
    ],
    output: Annotated[
        Path, About("Frame", "The file to write.", kind="file", written=True, suffix=".json")
    ],
    crs: Annotated[
        str | None, About("The site's CRS", "That of x, y and z. Without it, local metres.")
    ] = None,
    cylinder: Annotated[
        bool, About("Unrolled cylinder", "The image is a tower or a column, rolled out flat.")
    ] = False,
    pixel_size_mm: PixelSize = None,
) -> FrameResult:
    """Fit where a facade orthophoto stands in 3D, from three or more control points.

    The frame ties a survey to point clouds and to building models. Each point's residual is
    reported. An image with no scale takes it from the points.
    """
    from lithoscope.frames.control_points import fit_frame
    from lithoscope.frames.file import write_frame
    from lithoscope.imagery.orthophoto import open_orthophoto
    from lithoscope.survey.folders import check_apart, check_suffix

    check_apart([output], [image, control_points])
    check_suffix(output, ".json")
    with open_orthophoto(image, pixel_size_mm) as opened:
        fit = fit_frame(opened.grid, control_points, crs, cylinder)
    write_frame(output, fit.frame, {"rmse": fit.rmse, "residuals": fit.residuals})
    return FrameResult(output, fit.rmse, fit.residuals, fit.frame.radius)
