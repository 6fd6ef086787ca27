import csv
import io
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from harness import foveal
from rejects import small_disk, stand_in_disk
from servers import until
from stations import (
    Station,
    entering,
    fill,
    is_bad,
    require_libraries,
    verdict_of,
    write_replay,
)

RECORD = '[record]\npath = "log/parts.db"\n'


@pytest.fixture(autouse=True)
def library():
    require_libraries("sqlite3")


def query(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def test_a_record_that_is_not_there_is_named_and_not_made(tmp_path):
    foveal("record", tmp_path / "parts.db").assert_refused(3, "parts.db", "no such file")
    assert not list(tmp_path.iterdir())


def test_rows_outlast_a_restart_under_their_limits(tmp_path):
    recipe = write_replay(tmp_path, more=RECORD + "max_parts = 60\nmax_days = 30", trigger="none")
    file = tmp_path / "log" / "parts.db"
    first = foveal("run", recipe, "--json").lines
    rows = query(file, "SELECT part, verdict, timestamp, model FROM parts ORDER BY serial")
    assert rows == [(str(i["part"]), i["verdict"], i["timestamp"], i["model"]) for i in first]
    assert [verdict == "NG" for _, verdict, *_ in rows] == list(map(is_bad, range(1, 41)))

    query(file, "UPDATE parts SET timestamp = '2020-01-01T00:00:00.000Z' WHERE serial = 30")
    assert [row["serial"] for row in foveal("record", file, "--to=2021-01-01", "--json").lines] == [
        30
    ]
    with open(tmp_path / "reader.onnx", "ab") as model:
        model.write(b"\x32\x01x")
    assert foveal("run", recipe).status == 0
    kept = foveal("record", recipe, "--json").lines
    assert [row["serial"] for row in kept] == [i for i in range(21, 81) if i != 30]
    assert kept[0]["model"] != kept[-1]["model"]
    assert len(foveal("record", file, "--part=40", "--camera=top", "--json").lines) == 2
    assert len(foveal("record", file, "--from=2021-01-01T00:00:00Z", "--json").lines) == 59
    for time in "yesterday", "2027-13-01":
        foveal("record", file, "--from", time).assert_refused(2, "2027-03-01")


def test_a_record_that_is_moved_away_begins_anew(tmp_path):
    file = tmp_path / "log" / "parts.db"
    with Station(write_replay(tmp_path, more=RECORD, trigger="http")) as station:
        station.trigger("part=before")
        station.rows(1)
        archive = file.rename(tmp_path / "monday.db")
        station.trigger("part=after")
    assert [query(one, "SELECT part FROM parts") for one in (archive, file)] == [
        [("before",)],
        [("after",)],
    ]


def test_an_export_is_whole_across_its_pages(tmp_path):
    recipe = write_replay(tmp_path, [1], RECORD, trigger="none")
    assert foveal("run", recipe).status == 0
    doubling = "INSERT INTO parts SELECT NULL, timestamp, camera, part, verdict, judged, reasons, "
    for _ in range(11):
        query(tmp_path / "log" / "parts.db", doubling + "model, reject, source, 1 FROM parts")
    rows = csv.DictReader(io.StringIO(foveal("record", recipe).out.removeprefix("\ufeff")))
    assert [int(row["serial"]) for row in rows] == list(range(1, 2049))


def test_text_stays_text_in_the_record_and_its_csv(tmp_path):
    guarded = ["=1+1", "+A1", "-2", "@SUM(A1)", " =1", "007", "1E5", "3-4", "MAR-1", "'); --"]
    plain = ['SN "7", left', "17", "Teil-ä-零件"]
    recipe = write_replay(tmp_path, more=RECORD, trigger="http")
    with Station(recipe) as station:
        for part in guarded + plain:
            assert str(station.trigger(f"part={quote(part)}").json["part"]) == part
        station.rows(len(guarded + plain))
        assert [row["part"] for row in station.rows(1, f"part={quote(guarded[-1])}")] == ["'); --"]
        text = station.ask("/station/top/record.csv").body.decode()
        assert text == foveal("record", recipe).out and text.startswith("\ufeffserial,")
        assert station.ask("/station/top/record.csv?to=2020-01-01").body.count(b"\n") == 1
    cells = [row["part"] for row in csv.DictReader(io.StringIO(text))]
    assert cells == ["'" + part for part in guarded] + plain


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("PRAGMA user_version = 2", "version 2"),
        ("PRAGMA application_id = 7", "not a record"),
        (None, "not a database"),
    ],
)
def test_another_file_is_refused_and_left_alone(tmp_path, change, words):
    recipe = write_replay(tmp_path, [1], RECORD, trigger="none")
    file = tmp_path / "log" / "parts.db"
    assert foveal("run", recipe).status == 0
    query(file, change) if change else shutil.copy(recipe, file)
    before = file.read_bytes()
    for command in "run", "record":
        foveal(command, recipe).assert_refused(3, "parts.db", words)
    assert file.read_bytes() == before


@pytest.mark.unsanitized("its reports would go to another mount namespace")
def test_a_full_disk_is_an_alarm_and_loses_no_verdict_or_row(tmp_path):
    with small_disk(tmp_path / "disk", 2000) as disk:
        launcher, folder = entering(disk)
        more = f'[record]\npath = "{folder}/parts.db"\n[rejects]\nfolder = "{folder}/rejects"'
        recipe = write_replay(tmp_path, more=more)
        with Station(recipe, launcher=launcher, status=3) as station, station.plc() as plc:
            ballast = fill(disk)
            assert [plc.inspect(i) for i in range(1, 41)] == list(map(verdict_of, range(1, 41)))
            until(lambda: station.alarms == {"record", "rejects"})
            ballast.unlink()
            until(lambda: "record" not in station.alarms)
            assert [row["part"] for row in station.rows(40)] == list(range(1, 41))


@pytest.mark.unsanitized("it preloads a library")
def test_a_slow_disk_delays_no_verdict_and_the_row_names_its_file(tmp_path):
    bad = next(filter(is_bad, range(1, 99)))
    recipe = write_replay(tmp_path, [bad], '[rejects]\nfolder = "rejects"', deadline_ms=1000)
    stuck = tmp_path / "stuck"
    with Station(recipe, env=stand_in_disk(stuck=stuck)) as station, station.plc() as plc:
        stuck.touch()
        assert plc.inspect(1) == verdict_of(bad)
        [beat] = plc.read(0)
        until(lambda: plc.read(0)[0] > beat + 25)
        stuck.unlink()
        [row] = station.rows(1)
        assert row["judged"] and (tmp_path / "rejects" / row["reject"]).is_file()
