"""Times the report and each export on a synthetic survey."""

import argparse
from pathlib import Path

from benchmark_quantities import write_survey
from benchmarking import DATA, LITHOSCOPE, command_cost, print_table, scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--defects", type=int, default=10_000)
    count = parser.parse_args().defects
    with scratch() as name:
        folder = Path(name)
        write_survey(survey := folder / "survey.gpkg", count, round(150 * count**0.5))
        frame = folder / "frame.json"
        frame.write_text('{"origin": [-5e5, 0, -5499985], "u_axis": [1,0,0], "v_axis": [0,0,1]}')
        on_host: list[str | Path] = ["--frame", frame, "--host"]
        runs: dict[str, list[str | Path]] = {
            "IFC4": ["export-ifc", folder / "a.ifc"],
            "IFC2X3, on a host": [
                "export-ifc",
                folder / "b.ifc",
                *on_host,
                DATA / "ifc/TallBuilding.ifc",
            ],
            "The same again, into that": [
                "export-ifc",
                folder / "c.ifc",
                *on_host,
                folder / "b.ifc",
            ],
            "DXF": ["export-dxf", folder / "plan.dxf"],
            "Archive": ["export-archive", folder / "bag"],
            "PDF report": ["report", folder / "report.pdf"],
        }
        rows = [
            [label, command_cost(*LITHOSCOPE, tool, survey, "-o", *rest)]
            for label, (tool, *rest) in runs.items()
        ]
    print_table([[f"{count:,} defects", "Cost"], *rows])


if __name__ == "__main__":
    main()
