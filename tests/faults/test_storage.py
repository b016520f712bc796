import multiprocessing
import os
from pathlib import Path

import pytest

from lithoscope import LithoscopeError
from lithoscope.storage import staged_file, staged_folder

EARLIER = {"marker": "1", "model": "1", "tiles/a": "1", "outdated": "1", "notes": "mine"}
LATER = {"marker": "2", "model": "2", "tiles/b": "2", "added": "2"}
# Four entries leave and four come.
MOVES = range(8)


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def write_later(target, fault=None, at=None):
    """`fault` strikes in place of one move."""
    moves, rename = iter(range(100)), Path.rename
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "rename", lambda *pair: fault() if next(moves) == at else rename(*pair))
        with staged_folder(target, "marker", outdates=["outdated"]) as draft:
            fill(draft, LATER)


def killed(work, *arguments):
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    child.join()
    assert child.exitcode == -9


def die():
    os.kill(os.getpid(), 9)


def write_beside(folder):
    with staged_file(folder / "other") as draft:
        draft.write_text("whole")


def test_a_run_replaces_only_what_it_wrote(tmp_path):
    write_later(fill(tmp_path / "out", EARLIER))
    assert held(tmp_path / "out") == LATER | {"notes": "mine"}
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]


@pytest.mark.parametrize("at", MOVES)
def test_a_file_that_another_program_holds_leaves_the_whole_earlier_folder(tmp_path, at):
    def refuse():
        raise PermissionError(13, "The file is in use")

    with pytest.raises(LithoscopeError, match="in use"):
        write_later(fill(tmp_path / "out", EARLIER), refuse, at)
    assert held(tmp_path) == {f"out/{name}": text for name, text in EARLIER.items()}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("at", MOVES)
def test_a_kill_among_the_moves_shows_no_mix_and_the_next_run_puts_all_back(tmp_path, at):
    target = fill(tmp_path / "out", EARLIER)
    killed(write_later, target, die, at)
    assert held(target) == EARLIER or "marker" not in held(target)
    write_beside(tmp_path)
    assert held(target) == EARLIER
    assert {path.name for path in tmp_path.iterdir()} == {"out", "other"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_killed_runs_leave_one_draft_at_most_and_a_live_one_is_spared(tmp_path):
    def write_half():
        with staged_file(tmp_path / "survey") as draft:
            draft.write_text("ha")
            die()

    for _ in range(3):
        killed(write_half)
    assert len(list(tmp_path.iterdir())) == 1
    with staged_file(tmp_path / "survey") as live:
        live.write_text("whole")
        write_beside(tmp_path)
    assert held(tmp_path) == {"survey": "whole", "other": "whole"}


@pytest.mark.parametrize("name", ["model", "outdated"])
def test_a_folder_of_the_users_own_is_left_alone(tmp_path, name):
    with pytest.raises(LithoscopeError, match="did not write"):
        write_later(fill(tmp_path / "out", {name: "mine"}))
    assert held(tmp_path) == {f"out/{name}": "mine"}
