"""Each test here is a whole QGIS session, which prints the outcome of every test inside it."""


def test_first_run(in_window, empty_profile):
    in_window(empty_profile, "test_first_run.py")


def test_algorithms_and_dock(in_window, profile):
    in_window(profile, "test_algorithms.py", "test_workflows.py", "test_workbench.py")
