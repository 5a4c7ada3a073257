import socket

import pytest

from tests.support.commands import FREE_PORTS, ocrserve


def test_it_prints_its_device_and_listens_on_loopback(server):
    assert server.banner[0].startswith("Ready on cpu (OpenVINO")
    assert f"{server.frontend} front end" in server.banner[0]
    assert all("127.0.0.1:" in address for address in (server.http, server.grpc, server.app))
    assert "the web page" in server.banner[3]
    # Other tests share the server, and its refusals of their requests are warnings.
    assert not [line for line in server.log.splitlines() if "warning" in line and "request_id=" not in line]


@pytest.mark.parametrize("option", ["--http-port", "--grpc-port", "--app-port"])
def test_a_port_in_use_names_its_option(tiny, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = ocrserve("serve", "--repository", tiny, *FREE_PORTS, option, taken.getsockname()[1], status=2)
    assert f"Choose another {option}" in done.stderr


def test_every_port_in_use_is_named_at_once(tiny):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        options = ["--http-port", "--grpc-port", "--app-port"]
        done = ocrserve("serve", "--repository", tiny, *(f"{option}={port}" for option in options), status=2)
    assert [line.partition("error: ")[2] for line in done.stderr.splitlines()] == [
        f"Cannot listen on 127.0.0.1:{port}: Address already in use. Choose another {option} or --host."
        for option in options
    ]


def test_a_wide_address_without_a_key_gets_a_warning(tmp_path):
    done = ocrserve("serve", "--repository", tmp_path, *FREE_PORTS, "--host", "0.0.0.0", status=2)
    assert "warning: Anyone who can reach 0.0.0.0" in done.stderr


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        (["--frontend", "heavy"], "auto, lite or triton"),
        (["--tls-cert", __file__], "both --tls-cert and --tls-key"),
        (["--tls-cert", __file__, "--tls-key", __file__], "PEM certificate"),
    ],
)
def test_a_wrong_option_is_told_what_is_right(tiny, options, hint):
    assert hint in ocrserve("serve", "--repository", tiny, *FREE_PORTS, *options, status=2).stderr
