from pathlib import Path

import pytest

from tools.lint import layer_faults


@pytest.mark.parametrize(
    ("path", "header", "allowed"),
    [
        ("src/io/a.cc", '"ops/plan.h"', True),
        ("src/ops/a.cc", '"io/files.h"', False),
        ("src/ops/a.cc", '"../io/files.h"', False),
        ("include/foveal/a.h", "<vector>", True),
        ("include/foveal/a.h", "<fmt/format.h>", False),
        ("include/foveal/a.h", '"core/fail.h"', False),
    ],
)
def test_a_folder_uses_only_those_above_it(path, header, allowed):
    assert (layer_faults(Path(path), f"#include {header}\n") == []) == allowed
