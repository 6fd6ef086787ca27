from pathlib import Path

import pytest

from tools.lint import layer_faults


@pytest.mark.parametrize(
    ("path", "header", "allowed"),
    [
        ("src/io/a.cc", '"ops/plan.h"', True),
        ("src/ops/a.cc", '"io/files.h"', False),
        ("src/ops/a.cc", '"../io/files.h"', False),
        ("src/pipeline/a.cc", '"tasks/decoding.h"', True),
        ("src/pipeline/a.cc", '"tasks/task.h"', False),
        ("python/binding/a.cc", '"tasks/yolo/table.h"', False),
        ("src/tasks/pose/a.cc", '"tasks/task.h"', True),
        ("src/serve/a.cc", '"engine/scheduler.h"', False),
        ("src/bringup/a.cc", '"engine/scheduler.h"', True),
        ("include/foveal/a.h", "<vector>", True),
        ("include/foveal/a.h", "<fmt/format.h>", False),
        ("include/foveal/a.h", '"core/fail.h"', False),
    ],
)
def test_a_folder_uses_only_those_above_it(path, header, allowed):
    assert (layer_faults(Path(path), f"#include {header}\n") == []) == allowed


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ('if (recipe.get("decode.type") == "segment")', False),
        ('find_entry(entries,\n "decode.type")', False),
        ('if (entry.key == "decode.type")', False),
        ('recipe.set("decode.type", "raw");', True),
    ],
)
def test_only_tasks_asks_for_the_task(code, allowed):
    assert (layer_faults(Path("src/line/a.cc"), code) == []) == allowed
    assert layer_faults(Path("src/tasks/a.cc"), code) == []
