"""Times a batch of photos, one of them broken, on the command line and through QGIS."""

import argparse
import itertools
import shutil
import subprocess
import time
from pathlib import Path

from benchmark import walls
from benchmarking import LITHOSCOPE, print_table, scratch
from in_qgis import new_profile


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=200)
    parser.add_argument("--fast", action="store_true", help="Only the first stage.")
    chosen = parser.parse_args()
    with scratch() as name:
        folder = Path(name)
        (photos := folder / "photos").mkdir()
        for number, wall in zip(range(chosen.photos), itertools.cycle(walls())):
            shutil.copyfile(wall, photos / f"{number:04}{wall.suffix}")
        (photos / "0001 broken.jpg").write_text("not an image")
        profile, fast = new_profile(folder), str(chosen.fast).lower()

        def command_line(output: Path) -> float:
            started, options = time.perf_counter(), ["--fast"] * chosen.fast
            command = [*LITHOSCOPE, "segment", str(photos), "-o", str(output), *options]
            subprocess.run(command, capture_output=True, check=False)
            return time.perf_counter() - started

        def qgis_process(output: Path) -> float:
            started, given = time.perf_counter(), (f"INPUT={photos}", f"OUTPUT={output}")
            profile.process("run", "lithoscope:segment", "--", *given, f"FAST={fast}")
            return time.perf_counter() - started

        def batch_dialog(output: Path) -> float:
            script = Path(__file__).with_name("window_batch.py")
            return float(profile.window(script, photos, output, fast).stdout.split()[-1])

        ways = {
            "The command line, on the folder": command_line,
            "qgis_process on the folder, with QGIS's start": qgis_process,
            "The batch dialog, a row for each photo": batch_dialog,
        }
        rows: list[tuple[object, ...]] = [("Way", "Surveys", "Seconds", "To the command line")]
        times = []
        for label, way in ways.items():
            (output := folder / way.__name__).mkdir()
            times.append(way(output))
            surveys = len(list(output.glob("*.gpkg")))
            rows.append((label, surveys, f"{times[-1]:.1f}", f"{times[-1] / times[0]:.2f}"))
        print_table(rows)


if __name__ == "__main__":
    main()
