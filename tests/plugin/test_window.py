"""Each test here is a whole QGIS session, which prints the outcome of every test inside it."""


def test_first_run(in_window, empty_profile):
    in_window(empty_profile, "test_first_run.py")


def test_algorithms(in_window, profile):
    in_window(profile, "test_algorithms.py")


def test_workbench(in_window, profile):
    in_window(profile, "test_workbench.py")
