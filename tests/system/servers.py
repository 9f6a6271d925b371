"""Starts real servers on loopback, and asks them."""

import socket
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from types import SimpleNamespace

from programs import unpacked


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(*command):
    """Its output goes to pytest, which shows it if the test fails."""
    with subprocess.Popen([str(word) for word in command], env={}) as process:
        try:
            yield
        finally:
            process.kill()


def request(url, data=None, headers=None, certificate=None):
    secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), secure)
    try:
        reply = direct.open(urllib.request.Request(url, data, headers or {}), timeout=60)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return SimpleNamespace(
            status=reply.status, headers=reply.headers, text=reply.read().decode()
        )


def eventually(ask):
    """The first answer that is true, from a server that may still be starting."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        try:
            if answer := ask():
                return answer
        except OSError:
            pass
        time.sleep(0.1)
    raise TimeoutError("the server gave no such answer")


@contextmanager
def node_exporter(folder):
    """Serves the folder's .prom files, at the address that it yields."""
    program = unpacked("metrics", "usr/bin/prometheus-node-exporter")
    address = f"127.0.0.1:{free_port()}"
    options = ("--collector.disable-defaults", "--collector.textfile", "--log.level=error")
    places = (f"--collector.textfile.directory={folder}", f"--web.listen-address={address}")
    with running(program, *options, *places):
        yield address
