"""The manifests in deploy/kubernetes, before a real API server. It has no node, so no pod runs."""

import json
import secrets

import pytest
from programs import SOURCE, from_conda, run, unpacked
from servers import eventually, free_port, request, running

pytestmark = pytest.mark.once

MANIFESTS = {
    "job.yaml": "apis/batch/v1/namespaces/restricted/jobs",
    "init-container.yaml": "api/v1/namespaces/restricted/pods",
}
NAMESPACE = """
apiVersion: v1
kind: Namespace
metadata:
  name: restricted
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
"""


@pytest.fixture(scope="module")
def create(tmp_path_factory):
    programs, folder = from_conda("kubernetes"), tmp_path_factory.mktemp("kubernetes")
    key, token, port = folder / "key.pem", secrets.token_hex(), free_port()
    made = run(unpacked("kubernetes", "usr/bin/openssl"), "genrsa", "-out", key, "2048")
    assert made.returncode == 0, made.stderr
    (folder / "tokens.csv").write_text(f"{token},tester,1,system:masters\n")
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": store,
        "advertise-client-urls": store,
        "listen-peer-urls": peers,
    }
    server = {
        "etcd-servers": store,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "service-account-issuer": "test",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        # No controller runs, so no namespace gets its service account.
        "disable-admission-plugins": "ServiceAccount",
    }

    def post(path, manifest):
        return request(
            f"https://127.0.0.1:{port}/{path}?fieldValidation=Strict",
            manifest.encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": "application/yaml"},
            certificate=folder / "apiserver.crt",
        )

    def start(name, options):
        return running(programs / name, *(f"--{each}={value}" for each, value in options.items()))

    with start("etcd", etcd), start("kube-apiserver", server):
        eventually(lambda: post("api/v1/namespaces", NAMESPACE).status == 201)
        yield post


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_restricted_namespace_takes_it_without_a_warning(create, name):
    reply = create(MANIFESTS[name], (SOURCE / "deploy/kubernetes" / name).read_text())
    assert (reply.status, reply.headers["Warning"]) == (201, None), reply.text
    assert json.loads(reply.text)["metadata"]["uid"]


@pytest.mark.parametrize("name", MANIFESTS)
def test_the_server_would_object_to_a_mistake(create, name):
    manifest = (SOURCE / "deploy/kubernetes" / name).read_text()
    assert create(MANIFESTS[name], manifest.replace("limits:", "limit:")).status == 400
    as_root = create(MANIFESTS[name], manifest.replace("runAsNonRoot: true", "runAsNonRoot: false"))
    assert "PodSecurity" in (as_root.headers["Warning"] or as_root.text)
