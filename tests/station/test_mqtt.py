"""Against a real mosquitto, with paho as the subscriber."""

import subprocess

import pytest

from harness import foveal
from servers import until
from stations import Broker, Station, Subscriber, id_in, is_bad, write_replay


def test_results_events_and_health(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker) as heard:
        with Station(write_replay(tmp_path, more=broker.table, trigger="http")) as station:
            lines = [station.trigger(f"part=SN{i}").json for i in range(5)]
            until(lambda: heard.of("result") == lines)
            station.reload()
            with Subscriber(broker) as late:
                [health] = until(lambda: late.of("health"))[:1]
                assert late.messages[0].retain
        until(lambda: heard.of("health")[-1] == {"online": False})
    assert (health["online"], health["health"], health["cameras"][0]["name"]) == (True, "ok", "top")
    assert [one["event"] for one in heard.of("event")] == ["start", "reload", "stop"]
    assert {one.qos for one in heard.messages} == {1}


def test_the_will_tells_of_a_crash(tmp_path):
    with Broker(tmp_path) as broker, Subscriber(broker) as heard:
        recipe = write_replay(tmp_path, [1], broker.table, trigger="http")
        with Station(recipe, status=-9) as station:
            until(lambda: heard.of("health"))
            station.process.kill()
            station.process.wait()
        until(lambda: heard.of("health")[-1] == {"online": False})
        with Subscriber(broker) as late:
            assert until(lambda: late.of("health")) == [{"online": False}]


def test_an_outage_is_buffered_and_an_ok_gives_way_first(tmp_path):
    broker = Broker(
        tmp_path, f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    )
    recipe = write_replay(tmp_path, more=broker.table + "buffer = 20", trigger="http")
    lasting = {"client_id": "mes", "clean_session": False}
    with broker, Subscriber(broker, **lasting) as heard, Station(recipe) as station:
        until(lambda: heard.of("health") and heard.of("event"))
        broker.process.terminate()
        until(lambda: station.said("the alarm 'mqtt'"))
        broker.kill()
        for _ in range(40):
            assert station.trigger().status == 200
        # The event of the alarm waits too.
        until(lambda: station.metric("foveal_station_sink_total", outcome="lost") == 21)
        broker.start()
        until(lambda: heard.of("event")[-1]["event"] == "alarm-over")
        lost = station.state["mqtt"]["lost"]
    got = list(dict.fromkeys(id_in(line) for line in heard.of("result")))
    assert got == sorted(got) and len(got) + lost == 40
    assert [part for part in got if is_bad(part)] == [part for part in range(1, 41) if is_bad(part)]
    assert station.said(f"MQTT has lost {lost} messages")


@pytest.fixture
def guarded(tmp_path):
    """A broker that wants TLS, a client's certificate and a password."""
    for name in "broker", "client", "other":
        files = ["-keyout", tmp_path / f"{name}.key", "-out", tmp_path / f"{name}.pem"]
        flags = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", *flags.split(), *files, *names], check=True, capture_output=True)
    settings = f"""certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key
cafile {tmp_path}/client.pem\nrequire_certificate true\npassword_file {tmp_path}/passwords"""
    broker = Broker(tmp_path, settings)
    subprocess.run(
        ["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", "line", "s3:cr 3t"], check=True
    )
    (tmp_path / "login").write_text("\ufeffline:s3:cr 3t\r\n")
    (tmp_path / "wrong").write_text("line:s3:cr 4t")
    more = 'credentials = "login"\nca_file = "broker.pem"\n'
    more += 'cert_file = "client.pem"\nkey_file = "client.key"'
    table = broker.table.replace("mqtt://", "mqtts://") + more
    with broker:
        yield broker, write_replay(tmp_path, [1], table, trigger="http")


def test_tls_and_credentials(tmp_path, guarded):
    broker, recipe = guarded

    def log_in(client):
        client.tls_set(*(tmp_path / name for name in ("broker.pem", "client.pem", "client.key")))
        client.username_pw_set("line", "s3:cr 3t")

    with Subscriber(broker, log_in) as heard, Station(recipe) as station:
        line = station.trigger().json
        until(lambda: heard.of("result") == [line])


@pytest.mark.parametrize(
    ("key", "file", "words"),
    [("credentials", "wrong", "not authorised"), ("ca_file", "other.pem", "verify failed")],
)
def test_a_wrong_password_or_authority_is_an_alarm(tmp_path, guarded, key, file, words):
    with Station(guarded[1], keys={f"mqtt.{key}": str(tmp_path / file)}) as station:
        until(lambda: words in str(station.state["alarms"]))
        assert station.trigger().status == 200 and station.state["mqtt"]["delivered"] == 0
    assert not station.said("s3:cr")


def test_a_file_of_credentials_is_checked_at_the_start(tmp_path):
    (tmp_path / "login").write_text("line\ns3cr3t\n")
    table = Broker(tmp_path).table + 'credentials = "login"'
    done = foveal("run", write_replay(tmp_path, [1], table, trigger="none"))
    done.assert_refused(3, "USER:PASSWORD")
    assert "s3cr3t" not in done.err
