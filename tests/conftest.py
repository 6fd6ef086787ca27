from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("harness")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--packages", action="store_true", help="test the packages in dist/")
    parser.addoption("--arm-package", action="store_true", help="test those in dist/arm/")
    parser.addoption("--clean-roots", action="store_true", help="install them on new systems")
    parser.addoption("--all", action="store_true", help="those, and the slow tests")
    parser.addoption("--sanitizer-reports", type=Path, help="where a sanitized build writes them")


def pytest_collection_modifyitems(config, items):
    for item in items if config.option.sanitizer_reports else []:
        if marker := item.get_closest_marker("unsanitized"):
            item.add_marker(pytest.mark.skip(": ".join(["not under a sanitizer", *marker.args])))
    for item in items if not config.option.all else []:
        if item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip("slow: ./dev test --all"))
        elif item.get_closest_marker("packages") and not config.option.packages:
            item.add_marker(pytest.mark.skip("needs the packages: ./dev test --packages"))
        elif item.get_closest_marker("arm_package") and not config.option.arm_package:
            item.add_marker(pytest.mark.skip("needs a cross-build: ./dev test --arm-package"))
        elif item.get_closest_marker("clean_root") and not config.option.clean_roots:
            item.add_marker(pytest.mark.skip("needs new systems: ./dev test --clean-roots"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    """Fails a test for any sanitizer's report, once its fixtures have stopped their processes."""
    try:
        return (yield)
    finally:
        folder = item.config.option.sanitizer_reports
        reports = []
        for file in sorted(folder.iterdir()) if folder else []:
            reports.append(file.read_text(errors="replace"))
            file.unlink()
        if reports:
            pytest.fail("\n".join(reports), pytrace=False)
