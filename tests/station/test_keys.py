"""What a station's recipe may say, and that no password is printed."""

import pytest

import foveal as library
from harness import foveal
from stations import own_network, require_libraries, write_replay, write_station

CAMERA = "rtsp://admin:s3cr3t@127.0.0.1:9/main"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"source.top.trigger": "modbus"}, "needs [modbus]"),
        ({"source.top.trigger": "http"}, "needs `foveal serve`"),
        ({"source.top.trigger": "hardware"}, "only for a GenICam camera"),
        ({"source.top.trigger": "plc"}, "none, hardware, modbus or http"),
        ({"source.top.delay_ms": 5}, "RTSP or V4L2"),
        ({"source.top.address": "/dev/video9", "source.top.trigger": "http"}, "needs delay_ms"),
        ({"source.top.features.Gain": 1}, "not for files"),
        ({"source.top.adress": "x"}, "its table takes name, address"),
        ({"source.side.trigger": "none"}, "source.side has no address"),
        ({"source.a/b.address": "x"}, "ASCII letters"),
        ({"source.top.address": "gige://"}, "an address or a path"),
        ({"source.top.address": "watch://x", "source.top.trigger": "http"}, "next part's"),
        ({"modbus.host": "0.0.0.0"}, "modbus.allow"),
        ({"modbus.allow": ["10.0.0.0/33"]}, "10.0.0.0/24"),
        ({"modbus.port": 0, "verdict.enabled": False}, "without a [verdict]"),
        ({"mqtt.broker": "127.0.0.1"}, "mqtt://HOST:PORT"),
        ({"mqtt.broker": "mqtt://127.0.0.1:99999"}, "mqtt://HOST:PORT"),
        ({"mqtt.broker": "mqtt://127.0.0.1", "mqtt.ca_file": "ca.pem"}, "mqtts"),
        ({"mqtt.broker": "mqtt://127.0.0.1", "mqtt.topic": "a/#"}, "no + or #"),
        ({"mqtt.topic": "line"}, "set mqtt.broker"),
        ({"record.max_parts": 5}, "set record.path"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, keys, words):
    done = foveal("run", write_replay(tmp_path, [1], trigger="none"), keys=keys)
    done.assert_refused(2, words)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (f'address = "{CAMERA.replace("rtsp", "http")}"', "must start with rtsp://"),
        (f'address = "{CAMERA.replace("://", ":/")}"', "must start with rtsp://"),
        (f'address = ["{CAMERA}"]', "an address or a path"),
        (f"address = {CAMERA}", "not valid TOML"),
        ("password = s3cr3t", "not valid TOML"),
        (f'trigger2 = "{CAMERA}"', "is not a key"),
        (f'delay_ms = "{CAMERA}"', "must be a number"),
        ('address = "gige://admin:s3cr3t@10.0.0.7"', "an address or a path"),
        ('address = "x"\n[mqtt]\nbroker = "line:s3cr3t@127.0.0.1"', "mqtt.credentials"),
    ],
)
def test_an_error_has_no_password(tmp_path, lines, words):
    done = foveal("run", write_station(tmp_path, lines, trigger="none"), "--json")
    done.assert_refused(2, words)
    assert "s3cr3t" not in done.err + done.out


def test_a_sink_or_a_run_needs_a_source(tmp_path):
    model = write_replay(tmp_path, [1]).with_name("reader.onnx")
    foveal("run", model).assert_refused(2, "INPUT is required")
    foveal("serve", model, "--port=0", "--set=modbus=true").assert_refused(2, "[[source]]")


@pytest.mark.parametrize(
    ("variable", "source", "more", "package"),
    [
        ("ARAVIS", 'address = "gige://127.0.0.1"', "", "libaravis-0.8-0"),
        ("MODBUS", 'address = "parts"', "[modbus]\nport = 0", "libmodbus5"),
        ("MOSQUITTO", 'address = "parts"', '[mqtt]\nbroker = "mqtt://127.0.0.1"', "libmosquitto1"),
        ("SQLITE", 'address = "parts"', "", "libsqlite3-0"),
    ],
)
def test_a_missing_library_names_its_package(tmp_path, variable, source, more, package):
    require_libraries("sqlite3")
    write_replay(tmp_path, [1])
    recipe = write_station(tmp_path, source, more, trigger="none")
    with own_network():
        done = foveal("run", recipe, env={f"FOVEAL_{variable}_LIBRARY": str(tmp_path / "none.so")})
    done.assert_refused(4, package)


def test_doctor_names_releases_and_not_the_numbers_in_file_names():
    require_libraries("sqlite3", "modbus")
    [report] = foveal("doctor", "--json").lines
    versions = {each["name"]: each["version"] for each in report["libraries"]}
    assert [versions[name].split(".")[0] for name in ("record", "modbus")] == ["3", "3"]


def test_a_saved_recipe_is_the_same_station_and_no_report_has_its_password(tmp_path):
    more = f"""[[source]]\nname = "side"\naddress = "{CAMERA}"
[[source]]\nname = "gige"\naddress = "gige://10.0.0.7"
features = {{ Gain = 1.5, GainAuto = "Off" }}
[[source]]\nname = "inbox"\naddress = "watch://inbox"\n"""
    recipe = write_replay(tmp_path, [1, 2], more)
    library.Recipe(recipe).save(tmp_path / "moved" / "line.toml")
    text = (tmp_path / "moved" / "line.toml").read_text()
    assert (tmp_path / "moved" / "line.toml").stat().st_mode & 0o077 == 0
    for address in "../parts", CAMERA, "gige://10.0.0.7", "watch://../inbox":
        assert f'address = "{address}"' in text
    saved = library.Recipe(tmp_path / "moved" / "line.toml")
    assert str(saved) == str(library.Recipe(recipe)) and 'features."Gain" = 1.5' in str(saved)

    page = tmp_path / "report.html"
    shown = foveal(
        "check", recipe, tmp_path / "parts", "--report", page, "--frames=2", "--json"
    ).out
    shown += page.read_text() + repr(saved)
    shown += foveal(
        "tune", recipe, tmp_path / "parts", "-o", tmp_path / "t.toml", "--seconds=0.01", "--json"
    ).out
    recipe.write_text(recipe.read_text().replace('/main"', "/main"))
    shown += foveal("run", recipe).err
    assert "s3cr3t" not in shown and shown.count("admin:***@") == 4
