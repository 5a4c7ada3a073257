"""Named keys: their file, their roles on each port, and rotation under a running server."""

import stat
from contextlib import closing

import httpx
import pytest
from tritonclient.utils import InferenceServerException

from ocrserve.frontends.access import Access, Caller
from ocrserve.frontends.keys import KeyFile
from tests.support.clients import Client
from tests.support.commands import Server, ocrserve
from tests.support.pictures import SAMPLE

PNG = SAMPLE.read_bytes()
ROLES = "read", "metrics", "admin"


def add(file, name, role="read"):
    return ocrserve("keys", "add", name, "--role", role, "--keys", file).stdout.removesuffix("\n")


def bearer(key):
    return {"authorization": f"Bearer {key}"}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("keys") / "keys.yaml"


@pytest.fixture(scope="module")
def keys(file):
    return {role: add(file, f"the-{role}", role) for role in ROLES}


@pytest.fixture(scope="module")
def guarded(tiny, file, keys):
    with Server(tiny, "--keys", file) as running:
        yield running
        assert not any(key in running.log for key in keys.values())


def test_the_file_is_private_and_holds_no_key(file, keys):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert not any(key[-20:] in file.read_text() for key in keys.values())
    assert "metrics  the-metrics" in ocrserve("keys", "list", "--keys", file).stdout


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["add", "the-read", "--role", "admin"], "keys rotate"),
        (["add", "new", "--role", "root"], "'read', 'metrics' or 'admin'"),
        (["add", "two\nlines", "--role", "read"], "letters, digits"),
        (["add", "OCRSERVE_API_KEY", "--role", "read"], "cannot name a key"),
        (["remove", "nobody"], "The file has: the-read"),
    ],
)
def test_a_mistake_changes_nothing(file, keys, words, remedy):
    before = file.read_bytes()
    done = ocrserve("keys", *words, "--keys", file, status=2)
    assert (remedy in done.stderr, done.stdout, file.read_bytes()) == (True, "", before)


@pytest.mark.parametrize(
    ("line", "role"),
    [
        ("POST /read", "read"),
        ("GET /models", "read"),
        ("POST /v2/repository/index", "read"),
        ("GET /metrics", "metrics"),
        ("HEAD /metrics", "metrics"),
        ("GET /v2/models/sys/stats", "metrics"),
        ("POST /set_task_model/", "admin"),
        ("POST /device/mode", "admin"),
        ("POST /v2/repository/models/infer/unload", "admin"),
    ],
)
def test_a_route_takes_its_role_and_admin(guarded, keys, line, role):
    method, path = line.split()
    with httpx.Client(base_url=guarded.app) as client:
        statuses = {name: client.request(method, path, headers=bearer(key)).status_code for name, key in keys.items()}
        assert client.request(method, path).status_code == 401
    assert {name for name, status in statuses.items() if status in (200, 400)} == {role, "admin"}
    assert {status for name, status in statuses.items() if name not in (role, "admin")} == {403}


@pytest.mark.parametrize("transport", ["http", "grpc"])
def test_kserve_tells_roles_apart(guarded, keys, transport):
    with closing(Client(guarded, transport)) as client:
        calls = {
            "read": lambda headers: client.send("sys", PNG, headers=headers),
            "metrics": lambda headers: client.triton.get_inference_statistics(headers=headers),
            "admin": lambda headers: client.triton.load_model("sys", headers=headers),
        }
        for role, call in calls.items():
            call(bearer(keys[role]))
            for other in set(ROLES) - {role, "admin"}:
                with pytest.raises(InferenceServerException, match=r"(403|PERMISSION_DENIED).*role"):
                    call(bearer(keys[other]))


def test_the_page_learns_its_role_without_a_refusal(guarded, keys):
    told = [httpx.get(f"{guarded.app}/access", headers=sent).json() for sent in ({}, bearer(keys["read"]))]
    assert told == [
        {"needs_key": True, "name": None, "role": None},
        {"needs_key": True, "name": "the-read", "role": "read"},
    ]


def test_a_key_is_rotated_without_a_restart_or_a_gap(guarded, file):
    def statuses(*keys):
        return [httpx.get(f"{guarded.app}/models", headers=bearer(key)).status_code for key in keys]

    old = add(file, "scanner")
    new = ocrserve("keys", "rotate", "scanner", "--keys", file).stdout.strip()
    assert statuses(old, new) == [200, 200]
    ocrserve("keys", "remove", "scanner", "--old", "--keys", file)
    assert statuses(old, new) == [401, 200]
    ocrserve("keys", "remove", "scanner", "--keys", file)
    assert statuses(old, new) == [401, 401]


def test_no_state_of_the_file_opens_the_server(tmp_path, caplog):
    key = add(file := tmp_path / "keys", "007")
    access, whole = Access("127.0.0.1", "master", KeyFile(file)), file.read_bytes()
    for content, valid in [(b"keys: [", True), (b"", False), (b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"), True)]:
        file.write_bytes(content)
        assert access.caller(bearer(key)) == (Caller("007", "read") if valid else None)
        assert access.caller({}) is None
    assert "The keys stay as they were" in caplog.text
    file.unlink()
    assert [access.caller(bearer(sent)) for sent in (key, "master")] == [None, Caller("OCRSERVE_API_KEY", "admin")]


def test_an_emptied_file_is_not_taken_in_silence(tmp_path, caplog):
    (file := tmp_path / "keys").touch()
    assert Access("127.0.0.1", None, KeyFile(file)).caller({}) is None
    assert "holds no key" in caplog.text


def test_a_missing_file_stops_the_start(tmp_path):
    assert "keys add" in ocrserve("serve", "--keys", tmp_path / "none", status=2).stderr


def test_tritons_ports_are_closed_if_there_are_only_named_keys(tiny, file, keys):
    with Server(tiny, "--keys", file, frontend="triton") as server:
        assert "cannot tell roles apart" in server.log
        for headers in ({}, {"triton-access-token": keys["read"]}):
            assert httpx.get(f"{server.url}/v2/models/sys", headers=headers).status_code == 403
        assert httpx.post(f"{server.app}/sys", files={"file": PNG}, headers=bearer(keys["read"])).is_success
