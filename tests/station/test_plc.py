"""The cycle and its registers, with pymodbus as the PLC and images that are replayed."""

import json
import socket
import struct
import subprocess

import pytest

from harness import BIN, foveal
from servers import PATIENCE, until
from stations import (
    NG,
    OK,
    UNJUDGED,
    Plc,
    Station,
    id_in,
    is_bad,
    require_libraries,
    save_pictures,
    verdict_of,
    write_replay,
)

GOOD = [part for part in range(1, 41) if not is_bad(part)]
BAD = [part for part in range(1, 41) if is_bad(part)]


def test_each_trigger_gets_its_own_image_and_verdict(tmp_path):
    recipe = write_replay(tmp_path, more='[rejects]\nfolder = "rejects"')
    with Station(recipe) as station, station.plc() as plc:
        [beat] = plc.read(0)
        assert plc.read(1, 5) == [1, 0, 0, 0, 0]
        assert [plc.inspect(part) for part in range(1, 41)] == list(map(verdict_of, range(1, 41)))
        # It starts again from the first.
        assert plc.inspect(65535) == verdict_of(1)
        until(lambda: plc.read(0)[0] > beat + 1)
        counts = {"parts": 41, "ok": len(GOOD) + 1, "ng": len(BAD), "unjudged": 0, "not_ready": 0}
        assert plc.counters == station.counts == counts
        assert station.metric("foveal_station_parts_total", verdict="NG") == len(BAD)
        assert station.metric("foveal_station_latency_seconds_count") == 41
        rows = station.rows(41)
    assert [row["part"] for row in rows] == [*range(1, 41), 65535]
    for row in rows[:40]:
        assert bool(row["reject"]) == is_bad(row["part"])
        if row["reject"]:
            saved = json.loads(
                (tmp_path / "rejects" / row["reject"]).with_suffix(".json").read_text()
            )
            assert (saved["camera"], saved["part"], id_in(saved)) == (
                "top",
                row["part"],
                row["part"],
            )
    assert station.said(f"top: 41 parts, {len(GOOD) + 1} OK, {len(BAD)} NG")


def test_results_wait_in_order_until_each_is_read_and_taken(tmp_path):
    with Station(write_replay(tmp_path)) as station, station.plc() as plc:
        for part in range(1, 31):
            plc.trigger(part)
            plc.trigger(part)
        until(lambda: plc.read(4) == [30])
        plc.write(1, 1)
        assert plc.read(2) == [1], "it had not been read"
        plc.write(1, 2)
        assert [plc.take() for _ in range(30)] == [(i, verdict_of(i)) for i in range(1, 31)]
        assert plc.read(2, 3) == [0, 0, 0]
        assert plc.client.read_holding_registers(0, count=2).registers == [30, 30]


def test_an_earlier_ok_is_not_read_for_a_new_part_with_its_id(tmp_path):
    with Station(write_replay(tmp_path, [GOOD[0], BAD[-1]])) as station, station.plc() as plc:
        plc.trigger(7)
        until(lambda: plc.read(2, 2) == [7, OK])
        plc.trigger(0)
        plc.trigger(7)
        assert [plc.take(), plc.take()] == [(7, UNJUDGED), (7, NG)]


def test_another_clients_reading_does_not_let_a_result_be_taken_unseen(tmp_path):
    with Station(write_replay(tmp_path, BAD)) as station, station.plc() as plc:
        with station.plc(source_address=("127.0.1.7", 0)) as screen:
            plc.trigger(7)
            until(lambda: screen.read(2) == [7])
        plc.write(1, 7)
        assert plc.read(4) == [1] and plc.take() == (7, NG)


def test_results_that_the_plc_does_not_take_lose_no_ng(tmp_path):
    with Station(write_replay(tmp_path, range(1, 301))) as station, station.plc() as plc:
        for part in range(1, 257):
            plc.trigger(part)
            while plc.read(4) != [part]:
                pass
        assert not plc.is_ready and plc.read(5) == [1 << 6] and station.alarms == {"plc"}
        for part in range(257, 281):
            plc.trigger(part)
        expected = [(i, verdict_of(i) if i <= 256 else UNJUDGED) for i in range(1, 281)]
        assert [plc.take() for _ in range(280)] == expected
        assert plc.counters["not_ready"] == 24 and plc.is_ready
        # The refused ones have used up their images.
        assert plc.inspect(281) == verdict_of(281)
        assert station.rows(281)[-1]["source"].endswith("/281.png")


def test_an_image_that_cannot_be_read_is_not_judged(tmp_path):
    recipe = write_replay(tmp_path, GOOD[:3])
    (tmp_path / "parts" / f"{GOOD[1]}.png").write_bytes(b"")
    with Station(recipe) as station, station.plc() as plc:
        assert [plc.inspect(part) for part in (1, 2, 3)] == [OK, UNJUDGED, OK]
        row = station.rows(3)[1]
        assert (row["verdict"], row["judged"]) == ("NG", False) and "empty" in row["reasons"][0]


def test_each_source_has_its_own_registers(tmp_path):
    save_pictures(tmp_path / "side", BAD[:3])
    more = '[[source]]\nname = "side"\naddress = "side"\n'
    with Station(write_replay(tmp_path, GOOD, more)) as station, station.plc() as top:
        with station.plc(1) as side:
            assert [side.take() for _ in range(3)] == [(1, NG), (2, NG), (3, NG)]
            assert side.client.write_register(100, 9).exception_code == 3
            side.write(0, 0)
        assert top.inspect(9) == OK


def test_only_the_two_registers_can_be_written(tmp_path):
    with Station(write_replay(tmp_path)) as station, station.plc() as plc:
        client = plc.client
        assert client.write_register(2, 1).exception_code == 2
        assert client.write_registers(0, [1, 0, 0]).exception_code == 2
        assert client.read_input_registers(99, count=2).exception_code == 2
        assert client.write_coil(0, True).exception_code == 1
        assert client.read_device_information().exception_code == 1
        assert plc.counters["parts"] == 0
        assert not client.write_registers(0, [1, 0]).isError()
        until(lambda: plc.read(2) == [1])
        assert not client.write_registers(0, [2, 1]).isError()
        assert plc.take() == (2, verdict_of(2))


@pytest.mark.parametrize(
    "message",
    [
        b"POST / HTTP/1.1\r\nHost: localhost\r\n\r\n",
        struct.pack(">HHHBBHH", 1, 7, 6, 1, 6, 0, 5),
        struct.pack(">HHHBBHH", 1, 0, 2, 1, 6, 0, 5),
        struct.pack(">HHHBBHHBH", 1, 0, 9, 1, 16, 0, 100, 2, 5),
        struct.pack(">HHHBBHHB", 1, 0, 7, 1, 16, 0, 1, 0),
        struct.pack(">HHHBBH", 1, 0, 6, 1, 6, 0),
    ],
    ids=["http", "protocol", "length", "count", "no-value", "cut-off"],
)
def test_a_malformed_request_triggers_nothing(tmp_path, message):
    with Station(write_replay(tmp_path, [1])) as station, station.plc() as plc:
        address = ("127.0.0.1", station.started["modbus_ports"][0])
        with socket.create_connection(address, PATIENCE) as client:
            client.sendall(message)
            try:
                reply = client.recv(300)
            except ConnectionResetError:
                reply = b""
        assert not reply or reply[7] & 0x80
        assert plc.counters["parts"] == 0 and plc.inspect(1) == verdict_of(1)


def test_only_allowed_clients_are_heard_and_silent_ones_give_way(tmp_path):
    more = '[modbus]\nport = 0\nallow = ["127.0.1.0/24"]'
    with Station(write_replay(tmp_path, [1], more)) as station:
        address = ("127.0.0.1", station.started["modbus_ports"][0])
        with socket.create_connection(address, PATIENCE, ("127.0.2.1", 0)) as stranger:
            assert stranger.recv(1) == b""
        until(lambda: station.said("Modbus refused 127.0.2.1"))
        silent = [socket.create_connection(address, PATIENCE, ("127.0.1.9", 0)) for _ in range(20)]
        with station.plc(source_address=("127.0.1.7", 0)) as plc:
            assert plc.inspect(1) == verdict_of(1)
        assert silent[0].recv(1) == b""
        for one in silent:
            one.close()


def test_a_reload_changes_the_rules_and_not_the_station(tmp_path):
    recipe = write_replay(tmp_path, BAD)
    with Station(recipe) as station, station.plc() as plc:
        assert plc.inspect(1) == NG
        text = recipe.read_text()
        recipe.write_text(text.replace("max_score = 0.5", "max_score = 0.99"))
        station.reload()
        assert plc.inspect(2) == OK
        recipe.write_text(text.replace("port = 0", "port = 1502"))
        station.reload(expecting="only a restart can change")
        assert plc.inspect(3) == OK


def test_a_trigger_over_http_gets_its_line(tmp_path):
    with Station(write_replay(tmp_path, trigger="http"), token="s3cret") as station:
        station.ask("/station/top/trigger", b"", headers={}).assert_refused(401)
        lines = [station.trigger(query).json for query in ("part=17", "part=007", "part=A%2F1", "")]
        assert [line["part"] for line in lines] == [17, "007", "A/1", 4]
        assert [(line["camera"], id_in(line)) for line in lines] == [
            ("top", i) for i in (1, 2, 3, 4)
        ]
        assert [line["verdict"] == "NG" for line in lines] == list(map(is_bad, (1, 2, 3, 4)))
        station.trigger("id=1").assert_refused(400, "takes part")
        station.trigger("part=a%0Ab").assert_refused(400, "control")
        station.ask("/station/side/trigger", b"").assert_refused(404, "side")
        station.ask("/station/top/trigger").assert_refused(405)
        assert station.counts["parts"] == 4


def test_run_is_the_station_without_http(tmp_path):
    require_libraries("modbus", "sqlite3")
    command = [BIN / "foveal", "run", write_replay(tmp_path), "--frames=3", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        with Plc(int(run.stderr.readline().split()[-1])) as plc:
            assert [plc.inspect(part) for part in (5, 6, 7)] == list(map(verdict_of, (1, 2, 3)))
        out, err = run.communicate(timeout=PATIENCE)
    lines = list(map(json.loads, out.splitlines()))
    assert [(line["part"], id_in(line)) for line in lines] == [(5, 1), (6, 2), (7, 3)]
    assert run.returncode == 0 and b"top: 3 parts" in err


def test_run_takes_files_once_and_an_input_takes_their_place(tmp_path):
    require_libraries("sqlite3")
    recipe = write_replay(tmp_path, trigger="none")
    done = foveal("run", recipe, "--json")
    assert done.status == 0
    assert [(line["part"], id_in(line)) for line in done.lines] == [(i, i) for i in range(1, 41)]
    assert f"top {BAD[0]}" in foveal("run", recipe).out
    [line] = foveal("run", recipe, tmp_path / "parts" / "3.png", "--json").lines
    assert id_in(line) == 3 and "camera" not in line
    foveal("run", recipe, "--draw", tmp_path / "seen").assert_refused(2, "need an INPUT")
    (tmp_path / "parts" / "2.png").write_bytes(b"")
    foveal("run", recipe).assert_refused(3, "2.png", "1 could not be judged")
