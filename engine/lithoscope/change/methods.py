"""How two surveys were made differently, in ways that change what is drawn on given pixels."""

from lithoscope.survey.reading import Survey
from lithoscope.survey.runs import Run

# Released networks, by checksum, and the later files that hold the same weights.
REISSUED: dict[str | None, str] = {
    # The starter of 0.1.0, before it had the background channel that Deepness needs.
    "f7ace729ddd32606dce03a38f4dc67962033bd43931299723a917c01481c8422": (
        "7f3c4226909afb49e8a0416df0425a9f027bf0c4d5de4eb74d2213c145663f20"
    ),
}


def differences(before: Survey, after: Survey) -> list[str]:
    """Between the last runs that looked for each class that both surveys have."""
    lasts = after.last_runs
    pairs = [(run, lasts[key]) for key, run in before.last_runs.items() if key in lasts]
    found = []
    for earlier, later in pairs or [(before.runs[-1], after.runs[-1])]:
        old, new = _method(earlier), _method(later)
        names = ["model"] if old["model"] != new["model"] else list(old)
        found += [f"{one} {old[one]}, then {new[one]}" for one in names if old[one] != new[one]]
    return list(dict.fromkeys(found))


def _method(run: Run) -> dict[str, str | None]:
    given = run.parameters
    return {
        "model": run.model,
        "model file": REISSUED.get(run.model_sha256, run.model_sha256 or "unknown")[:12],
        "mode": "fast" if given.get("fast") else "full",
        "sensitivity": f"{given.get('sensitivity', 50):g}",
        "drawn as": "boxes" if run.gives_boxes else "outlines",
    }
