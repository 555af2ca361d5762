"""`rwis serve` with no settings: what its terminal shows, and what a stranger gets through a proxy."""

import os
import pty
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect
from rwis.server.running import address, bound
from rwis.web.app import PAGES

from tests.api.conftest import opened
from tests.api.network import Network, bearer
from tests.fixtures.service import PATIENCE_SECONDS, wait_for
from tests.web.conftest import browser, page, watched  # noqa: F401

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen {listen}; location / {{ proxy_pass {service}; }} }}
    server {{
        listen {listen}; server_name localhost;
        location / {{ proxy_pass {service}; proxy_set_header Host $http_host; }}
    }}
}}
"""
"""A plain proxy, and for callers who claim to ask for localhost, one that passes their Host on."""


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first-run")
    with opened(f"sqlite:///{folder}/rwis.db", folder) as service:
        network = Network(service).score()
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "rwis", "serve", "--port", "0", "--no-jobs"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=terminal, stderr=log) as process,
        os.fdopen(screen) as lines,
    ):
        os.close(terminal)
        try:
            link = next(line for line in lines if "Dashboard" in line).split()[1]
            curl = shlex.split(next(lines))[1:]
            url, token = link.split("/ui/sign-in#")
            yield SimpleNamespace(network=network, link=link, curl=curl, url=url, token=token, folder=folder)
        finally:
            process.kill()


@pytest.fixture
def proxy(started, tmp_path):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    if nginx is None:
        pytest.skip("needs nginx")
    with bound("127.0.0.1", 0) as spare:
        url = address(spare)
    (tmp_path / "nginx.conf").write_text(
        NGINX.format(listen=url.removeprefix("http://"), service=started.url)
    )

    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return client.get("/healthz")

    with (
        subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process,
        httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS) as client,
    ):
        try:
            wait_for(answers)
            yield client
        finally:
            process.terminate()


def test_through_a_plain_proxy_a_stranger_reads_nothing_of_the_network(started, proxy):
    network = started.network
    routes = {
        path for path, methods in proxy.get("/openapi.json").json()["paths"].items() if "get" in methods
    }
    routes |= {one.path_format for part in PAGES for one in part.router.routes if "GET" in one.methods}
    assert {"/", "/metrics", "/alerts", "/ui/models"} < routes
    for headers in ({}, {"host": "localhost"}):
        opened_to_all = set()
        for route in (*routes, "/docs", "/openapi.json"):
            name = network.broken if "/sensors/" in route else network.dead if "/stations/" in route else "1"
            answer = proxy.get(re.sub(r"{\w+}", name, route), headers=headers)
            if answer.status_code != 401:
                opened_to_all.add(route)
                assert network.dead not in answer.text
        assert opened_to_all == {"/healthz", "/readyz", "/docs", "/openapi.json", "/ui/sign-in"}
    assert network.dead in proxy.get("/alerts", headers=bearer(started.token)).text


def test_the_terminal_shows_a_link_and_a_command_that_work_and_the_log_holds_no_token(started, page):  # noqa: F811
    program, option, header, url = started.curl
    assert (program, option) == ("curl", "-H")
    answer = httpx.get(url, headers=[header.split(": ")], trust_env=False, timeout=PATIENCE_SECONDS)
    assert {one["id"]: one["status"] for one in answer.json()["items"]}[started.network.broken] == "faulty"
    page.goto(started.link, wait_until="commit")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    log = (started.folder / "log").read_text()
    assert "listening" in log and started.token not in log
