"""The page and its server: keys and roles, scripts, models, the device, and a server that goes away."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import httpx
import pikepdf
import pytest
from playwright.sync_api import expect

from tests.support.browsing import KEY
from tests.support.commands import Server, ocrserve
from tests.support.pictures import SAMPLE, changed_pdf, encoded, line, long_pdf, page, pdf

PNG = SAMPLE.read_bytes()
LATENCY = re.compile(r"[\d.]+ m?s")


def test_only_the_static_files_need_no_key(served):
    for path in ("/", "/static/main.js", "/static/viewer/viewer.css"):
        reply = httpx.get(served.app + path)
        policy = reply.headers["Content-Security-Policy"]
        assert reply.is_success and "default-src 'none'" in policy and "unsafe" not in policy
    for method, path in [("GET", "/server"), ("GET", "/static/page.py"), ("POST", "/"), ("POST", "/export")]:
        assert httpx.request(method, served.app + path).status_code == 401


def test_the_key_is_asked_for_kept_and_forgotten_by_keyboard(visit, served):
    user = visit(served)
    for wrong in ("wrong", "钥匙"):
        user.enter_key(wrong)
        expect(user["#key-error"]).to_contain_text("does not take that key")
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
    assert stops == ["#read", "#models", "#device", "forget-key", "choose"]
    with user.page.expect_file_chooser() as chooser:
        user.page.keyboard.press("Enter")
    chooser.value.set_files(SAMPLE)
    expect(user["#texts"]).to_contain_text("Harbour Books")
    user["#forget-key"].press("Enter")
    expect(user["#key"]).to_be_focused()
    expect(user["#texts *"]).to_have_count(0)
    assert user.page.evaluate("sessionStorage.length + localStorage.length") == 0


@pytest.mark.parametrize(
    ("role", "views", "states", "figures"),
    [("read", ["Read", "Models"], True, False), ("metrics", ["Models"], False, True)],
)
def test_screens_follow_the_role_and_ask_for_nothing_that_it_forbids(
    visit, served, new_key, role, views, states, figures
):
    user, statuses = visit(served), set()
    user.page.on("response", lambda reply: statuses.add(reply.status))
    user.page.evaluate("location.hash = 'device'")
    user.enter_key(new_key(role))
    expect(user["nav a:visible"]).to_have_text(views)
    expect(user[f"#{views[0].lower()}-view"]).to_be_visible()
    user.press("Models", "link")
    row = user["[data-model='sys:1']"]
    expect(row).to_be_visible()
    assert (row.locator(".badge").count() > 0, row.locator(".figure").count() > 0) == (states, figures)
    assert statuses == {200}


def run_calls(user, folder):
    """Return what the copied curl and Python print."""
    user.press("Details")
    commands = [["sh", "-c", user.copy("#copy-curl")], [sys.executable, "-c", user.copy("#copy-triton")]]
    assert not any(secret in command[2] for command in commands for secret in (user.key, "sesame"))
    secrets = {"OCRSERVE_API_KEY": user.key, "OCRSERVE_PASSWORD": "@open; sesame"}
    return [subprocess.check_output(command, cwd=folder, env=os.environ | secrets, text=True) for command in commands]


def test_the_script_lines_make_the_same_call_for_any_name(user, tmp_path):
    name = '-it\'s "a", b;type=x \\ $(echo) `é` 发票\n!.pdf'
    locked = pikepdf.Encryption(owner="@open; sesame", user="@open; sesame")
    (tmp_path / name).write_bytes(content := changed_pdf(pdf(page("One"), page("Two")), encryption=locked))
    user.set(pages="2 - 2", dpi="100", password="@open; sesame")
    user.pick(name, content)
    user.sees(["Two"])
    for printed in run_calls(user, tmp_path):
        assert [(p["page"], p["width"], p["text"]) for p in json.loads(printed)["pages"]] == [(2, 320, "Two")]


def test_the_chosen_model_and_version_read(user, tmp_path):
    user.set(task="rec", model="digits")
    offered = ["digits, latest (2)", "digits, version 1", "digits, version 2", "rec, latest (1)"]
    expect(user["#options [name=model] option"]).to_have_text(offered)
    (tmp_path / "-").write_bytes(content := encoded(line("Total 1204")))
    user.pick("-", content)
    user.sees(["8"])
    user.read_again(model="digits:1")
    user.sees(["1"])
    from_curl, from_python = run_calls(user, tmp_path)
    assert (json.loads(from_curl)["models"], from_python) == ({"digits": "1"}, "1\n")


def test_models_show_staged_versions_and_keep_the_counts_of_a_replaced_one(visit, served, app, tiny, tiny_weights):
    shutil.copytree(tiny / "det", served.repository / "det_new")
    repository = "--repository", served.repository
    ocrserve("models", "add", "det_new", tiny_weights.det, "--stage", *repository)
    app.post("/v2/repository/models/det_new/load").raise_for_status()
    for content in (PNG, b"No picture"):
        app.post("/detect?model=det_new", files={"file": content})
    user = visit(served).enter_key()
    user.press("Models", "link")
    old, new = user["[data-model='det_new:1']"], user["[data-model='det_new:2']"]
    expect(new.locator(".state")).to_have_text(re.compile("staged.*only as det_new:2"))
    expect(user["#models-summary"]).to_contain_text("1 staged, 1 with a fault")
    expect(user["[data-model='det:2'] + .reason"]).to_contain_text("does not match model.onnx")
    expect(old.locator(".figure")).to_have_text(["2", "1", "0", LATENCY, LATENCY])
    ocrserve("models", "promote", "det_new", *repository)
    expect(old.locator(".badge")).to_have_text("standby")
    expect(new.locator(".figure")).to_have_text(["0", "0", "0", "\N{EN DASH}", "\N{EN DASH}"])
    expect(old.locator(".figure")).to_have_text(["2", "1", "0", LATENCY, LATENCY])
    shutil.rmtree(served.repository / "det_new")
    expect(old.locator(".badge")).to_have_text("removed")


def test_a_restart_with_another_device_and_without_a_key(visit, tiny, tmp_path, monkeypatch):
    """One story, as each start of a server takes seconds."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    root = shutil.copytree(tiny, tmp_path / "models")
    with Server(root, "--device=gpu", key=KEY) as server:
        user, outsider = visit(server, viewport={"width": 1280, "height": 500}).enter_key(), visit(server)
        user.press("Device", "link")
        status = httpx.get(f"{server.app}/device", headers={"Authorization": f"Bearer {KEY}"}).json()
        expect(user["#fallback"]).to_contain_text(status["fallback_reason"] or "")
        expect(user["#trace .badge"]).to_have_text([step["status"] for step in status["trace"]])
        user["[value=auto]"].press("ArrowDown")
        expect(user["#mode-note"]).to_contain_text("gpu is stored.")
        user.press("Read", "link")
        user.set(keep=False)
        user.pick("long.pdf", long_pdf(1500))
        expect(user["#result"]).to_be_visible()
        server.process.kill()
        server.exit_status = -signal.SIGKILL
    expect(user["#read-error"]).to_have_text("The connection ended before the last page. Read it again.")
    expect(user["#read-note"]).to_contain_text(re.compile("Stopped after.*not been checked yet"))
    user.pick("later.png", PNG)
    expect(user.row("later.png")).to_contain_text("Waiting")
    user.press("Device", "link")
    user.press("Recalibrate")
    expect(user["#notice"]).to_contain_text("could not be reached")
    assert user["main"].evaluate("main => main.scrollTop") > 0
    expect(user["#connection"]).to_be_in_viewport(ratio=1)
    expect(user["#device-view"]).to_have_css("opacity", "0.5")
    expect(outsider["#key"]).to_be_visible()

    with Server(root, "--device=cpu", f"--app-port={server.app.rpartition(':')[2]}"):
        expect(outsider["#choose"]).to_be_visible()
        outsider.page.close()
        expect(user["#connection"]).to_be_hidden()
        expect(user["#notice"]).to_contain_text("The server answers again.")
        expect(user["#mode-note"]).to_contain_text("gpu is stored. This start was given cpu by --device")
        expect(user["[value=gpu]"]).to_be_checked()
        user["[value=cpu]"].click()
        expect(user["#mode-note"]).to_contain_text("cpu is stored.")
        user.press("Recalibrate")
        expect(user["#calibrate"]).to_be_disabled()
        expect(user["#calibration"]).to_contain_text("on the CPU")
        user.press("Read", "link")
        expect(user.row("later.png")).to_contain_text("1 page")
        user.row("long.pdf").locator(".open").click()
        expect(user["#read-note"]).not_to_contain_text("not been checked")

        root.rename(tmp_path / "away")
        user.press("Device", "link")
        user.press("Recalibrate")
        expect(user["#recalibration"]).to_contain_text("The last try failed")
        expect(user["#calibration"]).to_contain_text("on the CPU")
        user.press("Models", "link")
        expect(user["#repository-error"]).to_contain_text("The repository cannot be read")
        user.page.close()
