"""Programs written against 0.1.0 still find what they import."""

import inspect
import io
import subprocess
import sys
import tarfile
import warnings
from functools import reduce
from importlib import import_module
from pathlib import Path

import click
import pytest

from autolab.climbs.models import Job
from autolab.climbs.verdicts import limits, samples
from autolab.old_names import OLD_NAMES
from tests.releases.definitions import public_definitions

RELEASE = "bf752a4"
ENTRY_POINTS = ("site.asgi", "site.beat", "site.celery")  # Importing one starts a server process's own set-up.


def python(program, *options):
    return subprocess.run([sys.executable, "-P", *options, "-c", program], capture_output=True, text=True)


@pytest.fixture
def released(tmp_path):
    checkout = Path(__file__).resolve().parents[2]
    archive = subprocess.run(["git", "archive", RELEASE, "autolab"], cwd=checkout, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout does not have the commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, [member for member in files if member.name.endswith(".py")])
    return {
        module: names
        for module, names in public_definitions(tmp_path / "autolab").items()
        if module not in ENTRY_POINTS
    }


def missing_from(module, definitions):
    loaded = import_module(f"autolab.{module}".rstrip("."))
    for name, arguments in definitions.items():
        found = reduce(lambda owner, part: getattr(owner, part, ...), name.split("."), loaded)
        if found is ...:
            yield f"{module}:{name}"
        elif arguments:
            taken = inspect.signature(found.callback if isinstance(found, click.Command) else found).parameters
            lost = (f"{module}:{name}({argument})" for argument in arguments if argument not in taken)
            yield from (old for old in lost if old not in OLD_NAMES)


@pytest.mark.filterwarnings("ignore:autolab.* is deprecated")
def test_every_public_name_and_argument_of_the_release_is_still_there(released):
    assert len(released) > 400
    assert [name for module, names in released.items() for name in missing_from(module, names)] == []


def test_an_old_module_is_the_new_one_and_the_warning_points_at_the_import():
    done = python(
        "from autolab.climbs.verdicts import thresholds\n"
        "from autolab.climbs.verdicts import bars\n"
        "from autolab.climbs.rules.renting import paid_s\n"
        "print(bars is thresholds, paid_s.__module__)"
    )
    assert done.stdout == "True autolab.climbs.billing.rules.machine_costs\n"
    advice = "autolab.climbs.verdicts.bars is deprecated. Use autolab.climbs.verdicts.thresholds."
    assert f"<string>:2: DeprecationWarning: {advice}" in done.stderr


def test_an_old_function_attribute_and_argument_each_work_and_warn():
    with pytest.deprecated_call(match=r"Use autolab\.climbs\.verdicts\.samples\.drop_outlier"):
        assert samples.tame is samples.drop_outlier
    with pytest.deprecated_call(match=r"Job\.OVERRULING is deprecated"):
        assert Job.OVERRULING == Job.MANUAL_MERGES
    no_limits = limits.Limits((), samples.Sample(), {})
    with pytest.deprecated_call(match=r"is_rescue\(room\) is deprecated"):
        assert no_limits.is_rescue(room=limits.ConstraintMargin()) is False


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ImportError, match="no_such_name"):
        from autolab.climbs.verdicts.samples import no_such_name  # noqa: F401
    with warnings.catch_warnings(action="ignore"), pytest.raises(ModuleNotFoundError):
        import_module("autolab.climbs.actions.no_such_module")


def test_importing_autolab_loads_nothing_that_the_table_names():
    done = python("import sys, autolab; print(*sorted(name for name in sys.modules if name.startswith('autolab')))")
    assert done.stdout.split() == ["autolab", "autolab.old_imports", "autolab.old_names"]
