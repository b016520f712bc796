"""Times a small run through qgis_process and in the window, and the review of a large survey."""

from pathlib import Path

from benchmark import walls, write_mosaic
from benchmark_quantities import write_survey
from benchmarking import best_time, scratch
from in_qgis import new_profile, run_in_window


def main() -> None:
    with scratch() as name:
        folder = Path(name)
        profile, image = new_profile(folder), write_mosaic(folder / "wall.tif", 1024, walls(False))
        write_survey(folder / "large.gpkg", 50_000, 30_000)
        (folder / "large.tif").write_text(
            '<VRTDataset rasterXSize="30000" rasterYSize="30000"><SRS>EPSG:32633</SRS>'
            "<GeoTransform>5e5, 0.001, 0, 55e5, 0, -0.001</GeoTransform>"
            '<VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
        )
        given = ("--", f"INPUT={image}", "FAST=true", f"OUTPUT={folder / 'survey.gpkg'}")
        profile.process("plugins", "enable", "lithoscope_qgis")  # Fails if it is already.
        seconds = best_time(
            lambda: profile.process("run", "lithoscope:segment", *given).check_returncode()
        )
        print(f"qgis_process, one megapixel: {seconds:.2f} s")
        run_in_window(profile, "window_timings.py", image, folder / "large.gpkg")


if __name__ == "__main__":
    main()
