import gc
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from manualbp.check.child import landlock
from manualbp.check.failure import Cause
from manualbp.check.report.report import Report
from manualbp.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(200_000)  # as the command does


@pytest.fixture(autouse=True)
def our_bugs(monkeypatch):
    """The checker turns a bug of its own into a report, so that a class is still graded. That must fail any test."""
    found, make = [], Report.__init__

    def noting(report, *args, **kwargs):
        make(report, *args, **kwargs)
        if report.cause == Cause.OUR_BUG:
            found.append(report.reason)
        found.extend(each for each in report.warnings if "a bug in manualbp" in each)

    monkeypatch.setattr(Report, "__init__", noting)
    yield found
    assert not found


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and return its exit code and all that it printed."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """The path of a program that a test needs. Without it the test is skipped, except in CI, where it fails."""

    def find(name):
        if path := shutil.which(name):
            return path
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on the PATH")

    return find


@pytest.fixture(params=["kernel", "guard alone"])
def enforcement(request, tmp_path_factory, monkeypatch):
    """For the guard alone, each child starts by forgetting that the kernel could help."""
    if request.param == "guard alone":
        folder = tmp_path_factory.mktemp("startup")
        (folder / "sitecustomize.py").write_text(
            "from manualbp.check.child import landlock\nlandlock.version = lambda: 0\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    elif not landlock.version():
        pytest.skip("this system has no Landlock")
    return request.param
