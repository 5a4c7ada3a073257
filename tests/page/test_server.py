"""The page and a server with a key. The last test stops that server."""

import json
import os
import re
import signal
import subprocess
import sys

import httpx
import pikepdf
import pytest
from playwright.sync_api import expect

from tests.support.browsing import KEY
from tests.support.pictures import SAMPLE, SAMPLE_LINES, changed_pdf, encoded, line, long_pdf, page, pdf

PNG = SAMPLE.read_bytes()
AUTHORISED = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture
def user(visit, guarded):
    return visit(guarded).enter_key()


def test_only_the_static_files_need_no_key(guarded):
    for path in ("/", "/static/main.js", "/static/base.css"):
        reply = httpx.get(guarded.app + path)
        policy = reply.headers["Content-Security-Policy"]
        assert reply.is_success and "default-src 'none'" in policy and "unsafe" not in policy
    for method, path in [("GET", "/server"), ("GET", "/static/page.py"), ("POST", "/"), ("POST", "/searchable")]:
        assert httpx.request(method, guarded.app + path).status_code == 401


def test_the_key_is_asked_for_kept_and_forgotten_by_keyboard(visit, guarded):
    user = visit(guarded)
    for wrong in ("wrong", "钥匙"):
        user.enter_key(wrong)
        expect(user["#key-error"]).to_contain_text("Enter the value of OCRSERVE_API_KEY")
        expect(user["#views"]).to_be_hidden()
    user.enter_key()
    expect(user["#choose"]).to_be_visible()
    user.page.reload()
    expect(user["#choose"]).to_be_visible()
    stops = []
    while "choose" not in stops:
        user.page.keyboard.press("Tab")
        stops.append(user.page.evaluate("document.activeElement.id || document.activeElement.hash"))
        assert len(stops) < 20
    assert stops == ["#read", "#models", "#device", "task", "model", "pages", "dpi", "password", "choose"]
    with user.page.expect_file_chooser() as chooser:
        user.page.keyboard.press("Enter")
    chooser.value.set_files(SAMPLE)
    user.sees(SAMPLE_LINES)
    user["#forget-key"].press("Enter")
    expect(user["#key"]).to_be_focused()
    expect(user["#items li"]).to_have_count(0)
    assert user.page.evaluate("sessionStorage.length + localStorage.length") == 0


def run_calls(user, folder):
    """Return what the copied curl and Python print."""
    if not user["#curl"].is_visible():
        user["summary"].click()
    commands = [["sh", "-c", user.copy("#copy-curl")], [sys.executable, "-c", user.copy("#copy-triton")]]
    assert not any(secret in command[2] for command in commands for secret in (KEY, "sesame"))
    secrets = {"OCRSERVE_API_KEY": KEY, "OCRSERVE_PASSWORD": "@open; sesame"}
    return [subprocess.check_output(command, cwd=folder, env=os.environ | secrets, text=True) for command in commands]


def test_the_script_lines_make_the_same_call_for_any_name(user, tmp_path):
    name = '-it\'s "a", b;type=x \\ $(echo) `é` 发票\n!.pdf'
    locked = pikepdf.Encryption(owner="@open; sesame", user="@open; sesame")
    (tmp_path / name).write_bytes(content := changed_pdf(pdf(page("One"), page("Two")), encryption=locked))
    for field, value in {"#pages": "2 - 2", "#dpi": "100", "#password": "@open; sesame"}.items():
        user[field].fill(value)
    user.pick(name, content)
    user.sees(["Two"])
    for printed in run_calls(user, tmp_path):
        assert [(p["page"], p["width"], p["text"]) for p in json.loads(printed)["pages"]] == [(2, 320, "Two")]


def test_the_chosen_model_and_version_read(user, tmp_path):
    user["#task"].select_option("rec")
    offered = ["digits, latest (2)", "digits, version 1", "digits, version 2", "rec, latest (1)"]
    expect(user["#model option"]).to_have_text(offered)
    (tmp_path / "-").write_bytes(content := encoded(line("Total 1204")))
    user.pick("-", content)
    user.sees(["Total 1204"])
    user["#model"].select_option("digits")
    user.sees(["8"])
    user["#model"].select_option("digits:1")
    user.sees(["1"])
    from_curl, from_python = run_calls(user, tmp_path)
    assert (json.loads(from_curl)["models"], from_python) == ({"digits": "1"}, "1\n")
    user.pick("large.png", PNG + bytes(2 << 20))
    expect(user["#read-error"]).to_contain_text("takes 1 MiB. Send a smaller file, or raise --max-upload-mib.")


def test_models_show_their_state_and_live_counts(user, guarded):
    user.press("Models", "link")
    listed = httpx.get(f"{guarded.app}/models", headers=AUTHORISED).json()["models"]
    user.press("Show every bucket")
    expect(user["#versions tr[data-model]"]).to_have_count(len(listed))
    expect(user["[data-model='det:2'] .badge"]).to_have_text("failed")
    expect(user["[data-model='det:2'] + .reason"]).to_contain_text("does not match model.onnx")
    figures = user["[data-model='det:1'] .figure"]
    expect(figures).to_have_text(["0", "0", "\N{EN DASH}", "\N{EN DASH}"])
    for content in (PNG, b"No picture"):
        httpx.post(f"{guarded.app}/detect", files={"file": content}, headers=AUTHORISED, timeout=60)
    expect(figures).to_have_text(["2", "1", *[re.compile(r"[\d.]+ m?s")] * 2])


def test_the_device_is_explained_and_its_mode_stored(visit, without_card):
    def status():
        return httpx.get(f"{without_card.app}/device", headers=AUTHORISED).json()

    user = visit(without_card).enter_key()
    user.press("Device", "link")
    expect(user["#device-in-use"]).to_have_text(status()["device"])
    expect(user["#fallback"]).to_contain_text(status()["fallback_reason"] or "")
    expect(user["#trace .badge"]).to_have_text([step["status"] for step in status()["trace"]])
    expect(user["[value=gpu]"]).to_be_checked()
    user["[value=gpu]"].press("ArrowDown")
    expect(user["#mode-note"]).to_contain_text("cpu is stored, and takes effect at the next start")
    assert (status()["mode"], status()["pending_mode"]) == ("gpu", "cpu")
    user.press("Recalibrate")
    expect(user["#calibrate"]).to_be_disabled()
    expect(user["#calibration"]).to_have_text(re.compile(r"A page takes [\d.]+ m?s on the CPU"))
    expect(user["#calibrate"]).to_be_enabled()


def test_a_server_that_has_gone_is_reported(user, guarded):
    user.pick("long.pdf", long_pdf(1500))
    expect(user["#result"]).to_be_visible()
    guarded.process.kill()
    guarded.exit_status = -signal.SIGKILL
    expect(user["#read-error"]).to_contain_text("ended before the last page. Check that ocrserve serve is running")
    expect(user["#read-note"]).to_contain_text("Stopped after")
    user.press("Read again")
    expect(user["#read-error"]).to_contain_text("The server cannot be reached. Check")
    user.press("Models", "link")
    expect(user["#connection"]).to_contain_text("This page keeps trying.")
