"""The Ray example, on a local instance."""

import json
import runpy
import shutil
import sys

import pytest

import foveal
from harness import EXAMPLE, ROOT

pytestmark = pytest.mark.slow


def test_actors_label_a_folder(tmp_path, monkeypatch):
    # The second keeps Ray from taking loopback to mean this machine's address on its network.
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
        monkeypatch.setenv(name, "0")
    import psutil
    import pyarrow.parquet
    import ray

    images = shutil.copytree(EXAMPLE / "images", tmp_path / "images")
    (images / "cut.jpg").write_bytes((images / "part-1.jpg").read_bytes()[:3000])
    arguments = [EXAMPLE / "recipe.toml", images, tmp_path / "out"]
    monkeypatch.setattr(sys, "argv", ["label_images.py", *map(str, arguments)])
    with ray.init("local", num_cpus=4, include_dashboard=False, _node_ip_address="127.0.0.1"):
        runpy.run_path(ROOT / "examples" / "ray" / "label_images.py", run_name="__main__")
        sockets = [
            one for child in psutil.Process().children(True) for one in child.net_connections()
        ]
    listening = {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}
    assert {address.removeprefix("::ffff:") for address in listening} == {"127.0.0.1"}

    rows = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
    found = {row["source"]: json.loads(row["result"]) for row in rows}
    assert found.pop(str(images / "cut.jpg"))["error"]["code"] == "bad-image"
    pipeline = foveal.Pipeline(EXAMPLE / "recipe.toml", threads=1)
    expected = {str(path): pipeline(path).to_dict()["detections"] for path in images.glob("part*")}
    assert {source: result["detections"] for source, result in found.items()} == expected
