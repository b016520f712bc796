"""Several packs on several sets: how well what was learned on one material serves on another."""

from collections.abc import Callable, Sequence

from lithoscope import progress
from lithoscope.scoring.classes import NoSharedClassError
from lithoscope.scoring.scores import CrossTable, Headline
from lithoscope.tables.writing import Sheet


def cross_table(
    models: Sequence[str],
    sets: Sequence[str],
    first: Headline,
    score: Callable[[int, int], Headline],
) -> CrossTable:
    """`first` is the first model's on the first set. A pair with no class in common gets None."""
    models, sets = _told_apart(models), _told_apart(sets)
    table: CrossTable = {model: dict.fromkeys(sets) for model in models}
    table[models[0]][sets[0]], count = first, len(models) * len(sets)
    for done in range(1, count):
        row, column = divmod(done, len(sets))
        progress.say(f"{models[row]} on {sets[column]}")
        try:
            with progress.step(done / count, (done + 1) / count):
                table[models[row]][sets[column]] = score(row, column)
        except NoSharedClassError as error:
            progress.warn(str(error))
    return table


def _told_apart(names: Sequence[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)
    ]


def cross_sheet(table: CrossTable) -> Sheet:
    rows = [
        {"model": model, "set": name, **scores}
        for model, cells in table.items()
        for name, scores in cells.items()
        if scores
    ]
    return Sheet("", list(rows[0]), [list(row.values()) for row in rows])
