"""Clones and downloads through a real proxy, and each way that a connection can fail."""

import contextlib
import socket
import ssl

import pytest
from support import NEW, commit, daemon, free_port, need, recipe, serve, sh, write

PASSWORD = "s3cret-word"


@contextlib.contextmanager
def tinyproxy(folder, password=None):
    port = free_port()
    settings = f'Port {port}\nListen 127.0.0.1\nLogLevel Connect\nLogFile "{folder}/proxy.log"\n'
    write(folder / "proxy.conf", settings + (f"BasicAuth me {password}\n" if password else ""))
    with daemon(port, "tinyproxy", "-d", "-c", folder / "proxy.conf"):
        yield f"127.0.0.1:{port}"


def proxied(server):
    return {"Via" in headers for _, headers in server.requests}


@pytest.fixture
def tls(tmp_path):
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", tmp_path / "key.pem", "-out", tmp_path / "ca.pem"]
    sh("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "ca.pem", tmp_path / "key.pem")
    return context


@need("tinyproxy")
@pytest.mark.parametrize(
    "variables, password, through",
    [
        ({"http_proxy": "http://{}"}, None, True),
        ({"HTTP_PROXY": "{}"}, None, True),
        ({"all_proxy": f"me:{PASSWORD}@{{}}"}, PASSWORD, True),
        ({"http_proxy": "{}", "no_proxy": "example.org, 127.0.0.0/8"}, None, False),
    ],
)
def test_a_clone_takes_the_proxy(apexbuild, tmp_path, plain, variables, password, through):
    commit(plain)
    with serve(tmp_path) as server, tinyproxy(tmp_path, password) as proxy:
        env = {name: value.format(proxy) for name, value in variables.items()}
        done = apexbuild(
            "source", "--out=out", recipe(tmp_path, server.url + "/plain/.git"), env=env
        )
    assert proxied(server) == {through}
    assert PASSWORD not in done.output + open(done["log"]).read()


@need("tinyproxy")
def test_https_tunnels_through_gits_proxy_with_a_company_certificate(
    apexbuild, tmp_path, plain, tls
):
    commit(plain)
    with serve(tmp_path, tls) as server, tinyproxy(tmp_path, PASSWORD) as proxy:
        write(tmp_path / ".gitconfig", f"[http]\nproxy = http://me:{PASSWORD}@{proxy}\n")
        flags = ["source", "--out=out", recipe(tmp_path, server.url + "/plain/.git")]
        assert "network-tls" in apexbuild(*flags, env={"HOME": tmp_path}, exit=4).ids
        apexbuild(*flags, "--ca-bundle=ca.pem", env={"HOME": tmp_path})
    assert f"CONNECT 127.0.0.1:{server.server_port}" in (tmp_path / "proxy.log").read_text()


@need("tinyproxy")
def test_a_download_takes_the_proxy(apexbuild, tmp_path, plain):
    flags = [recipe(tmp_path, {"url": "plain", "commit": commit(plain)}), f"--python={NEW}"]
    apexbuild(*flags)
    apexbuild("index", "dist")
    for password, no_proxy in ((None, None), (PASSWORD, None), (PASSWORD, "127.0.0.1")):
        with serve(tmp_path / "dist") as server, tinyproxy(tmp_path, password) as proxy:
            address = f"--proxy=http://me:{password}@{proxy}" if password else f"--proxy={proxy}"
            done = apexbuild(
                *flags, f"--prebuilt={server.url}", address, "--out=got", env={"no_proxy": no_proxy}
            )
        assert done["prebuilt"] and proxied(server) == {not no_proxy}


@need("tinyproxy")
def test_pip_gets_the_same_proxy_and_its_failure_is_not_taken_for_an_environment(
    apexbuild, tmp_path, plain_flags
):
    with serve(tmp_path) as server, tinyproxy(tmp_path, PASSWORD) as proxy:
        flags = [*plain_flags, "--torch=2.0.1", f"--torch-index={server.url}/empty"]
        env = {"PIP_EXTRA_INDEX_URL": None, "PIP_CONFIG_FILE": "/dev/null"}
        failed = apexbuild(*flags, f"--proxy=me:{PASSWORD}@{proxy}", env=env, exit=3)
    assert failed.ids[0] == "provision-failed" and proxied(server) == {True}
    assert PASSWORD not in failed.output + open(failed["log"]).read()
    assert apexbuild(*flags, "--offline", exit=3).ids == ["torch-not-installed"]


@need("tinyproxy")
def test_doctor_tells_the_failures_apart(apexbuild, tmp_path, plain, tls):
    def verdict(url, *flags, exit=3):
        env = {"APEXBUILD_NETWORK_TIMEOUT": 1}
        report = apexbuild(
            "doctor",
            "--network",
            recipe(tmp_path, url),
            f"--python={NEW}",
            *flags,
            env=env,
            exit=exit,
        )
        assert PASSWORD not in report.output
        return list(report["facts"]["network"].values())[0]

    commit(plain)
    with serve(tmp_path) as server, tinyproxy(tmp_path, "another") as proxy:
        assert verdict(server.url + "/plain/.git", exit=0) == "reachable"
        assert verdict(server.url + "/absent") == "network-http-error"
        assert verdict(server.url, f"--proxy={proxy}") == "proxy-auth-required"
    assert verdict(f"http://me:{PASSWORD}@127.0.0.1:{free_port()}/x") == "network-refused"
    # A label of 64 letters is too long for DNS, so the resolver refuses it without asking anyone.
    assert verdict(f"http://{'x' * 64}.invalid/x") == "network-dns"
    with serve(tmp_path, tls) as server:
        assert verdict(server.url) == "network-tls"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert verdict(f"http://127.0.0.1:{silent.getsockname()[1]}/x") == "network-timeout"


def test_a_failing_server_is_tried_three_times(apexbuild, tmp_path):
    with serve(tmp_path) as server:
        server.status = 503
        failed = apexbuild("source", "--out=out", recipe(tmp_path, server.url + "/x"), exit=4)
    assert (
        failed.ids == ["network-fetch-failed", "network-http-error"] and len(server.requests) == 3
    )
