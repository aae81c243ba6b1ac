"""Who gets into a collector, and what the others cannot do to its owner."""

import contextlib
import http.client
import os
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest

from collecting import UPLOAD, collector, make_certificate, upload_request, whole
from harness import JOBGAUGE, NOBODY, SANITIZED, jobgauge, require, state_of, unshared, wait_until

HALF_A_REQUEST = b"GET /api/v1/jobs HTTP/1.1\r\nHost: localhost\r\n"


def connect_as(uid, port, host="127.0.0.1"):
    """A socket is the user's who made it."""
    require(os.getuid() == 0, "root, to be a second user")
    os.seteuid(uid)
    try:
        link = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    finally:
        os.seteuid(0)
    link.settimeout(20)
    link.connect((host, port))
    return link


def ask_on(link, method="GET", path="/api/v1/jobs", body=None, headers=()):
    with contextlib.closing(http.client.HTTPConnection("localhost")) as client:
        client.sock = link
        client.request(method, path, body, dict(headers))
        reply = client.getresponse()
        return reply.status, reply.headers["Jobgauge-Error"], reply.read()


@pytest.fixture(params=["netlink", "proc"])
def kernel(request):
    """The options of a collector on a kernel with and without socket diagnostics."""
    return {"env": os.environ | {"NO_NETLINK": "1"}} if request.param == "proc" else {}


def test_another_user_is_refused_on_every_route_and_method():
    with collector("--max-size", "1k") as server:
        server.put("job", whole("job", 50))
        paths = {x.split()[1].replace("*", "job") for x in server.ask("GET", "/")[1]["routes"]}
        assert len(paths) > 10
        page = UPLOAD | {"Accept": "text/html", "Authorization": "Bearer guess"}
        for path in *paths, "/api/v1/recordings/new/bytes", "/absent":
            for method in "GET", "HEAD", "PUT", "POST", "DELETE", "OPTIONS", "PATCH":
                link = connect_as(NOBODY, server.port)
                status, why, body = ask_on(link, method, path, whole("new", 50), page)
                assert (status, len(body) < 300) == (403, True), (method, path)
                assert f"uid 0, not uid {NOBODY}" in why
                assert "$JOBGAUGE_TOKEN" in why
        for unfit in {"Content-Length": str(1 << 30)}, {"Transfer-Encoding": "chunked"}:
            assert ask_on(connect_as(NOBODY, server.port), "PUT", "/", None, unfit)[0] == 403
        assert server.files() == [whole("job", 50)]


def test_a_process_of_another_user_needs_the_token():
    require(os.getuid() == 0, "root, to be a second user")

    def status(server, token):
        request = f"GET /metrics HTTP/1.0\\r\\nAuthorization: Bearer {token}\\r\\n\\r\\n"
        script = f"exec 3<>/dev/tcp/127.0.0.1/{server.port}; printf '{request}' >&3; cat <&3"
        return subprocess.check_output(["bash", "-c", script], user=NOBODY, cwd="/").split()[1]

    with collector() as server:
        assert status(server, "sesame") == b"403"
    with collector(env=os.environ | {"JOBGAUGE_TOKEN": "sesame"}) as server:
        assert (status(server, "guess"), status(server, "sesame")) == (b"401", b"200")


@pytest.mark.parametrize(
    ("listen", "hosts"),
    [
        ("127.0.0.1", ["127.0.0.1", "::ffff:127.0.0.1"]),
        ("127.1.2.3", ["127.1.2.3"]),
        ("[::1]", ["::1"]),
        ("[::ffff:127.0.0.1]", ["127.0.0.1", "::ffff:127.0.0.1"]),
    ],
)
def test_the_user_is_known_in_each_family_of_addresses(kernel, listen, hosts):
    with collector(host=listen, **kernel) as server:
        for host in hosts:
            assert ask_on(connect_as(0, server.port, host))[0] == 200
            assert f"not uid {NOBODY}" in ask_on(connect_as(NOBODY, server.port, host))[1]


def test_root_is_another_user_too():
    require(os.getuid() == 0, "root, to be a second user")
    # Through a descriptor, since that user may not be let into the checkout.
    with open(f"{JOBGAUGE}-serve", "rb") as program:
        prefix = ["bash", "-c", f'exec /proc/self/fd/{program.fileno()} "${{@:2}}"']
        with collector(
            prefix=prefix, syncs=True, user=NOBODY, pass_fds=[program.fileno()]
        ) as server:
            assert f"uid {NOBODY}, not uid 0" in ask_on(connect_as(0, server.port))[1]
            assert ask_on(connect_as(NOBODY, server.port))[0] == 200


def test_a_socket_that_is_already_closed_is_not_taken_for_roots(kernel):
    with collector(**kernel) as server:
        server.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: state_of(server.process.pid) == "T")
        with connect_as(NOBODY, server.port) as link:
            link.sendall(upload_request("closed", whole("closed")))
            half_closed = f":{link.getsockname()[1]:04X} 0100007F:{server.port:04X} 05 "
        wait_until(lambda: half_closed in Path("/proc/net/tcp").read_text())
        with connect_as(0, server.port) as own:
            own.sendall(upload_request("own", whole("own")))
            own.shutdown(socket.SHUT_WR)
            server.process.send_signal(signal.SIGCONT)
            wait_until(server.files)
        assert server.ids() == ["own"]


def test_a_user_namespace_that_hides_who_is_who_needs_a_token():
    require(
        subprocess.run(["unshare", "--user", "true"], check=False).returncode == 0, "namespaces"
    )
    done = jobgauge("--user", JOBGAUGE, "serve", "--listen=0", program="unshare")
    assert (done.returncode, "needs a token" in done.stderr) == (1, True)


@pytest.mark.parametrize("token", ["", "sesame"])
def test_strangers_take_no_connection_from_the_owner(token):
    right = {"Authorization": "Bearer sesame"}
    with (
        collector("--max-connections=3", env=os.environ | {"JOBGAUGE_TOKEN": token}) as server,
        contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, 20)) as kept,
        contextlib.ExitStack() as links,
    ):
        kept.request("GET", "/", None, right)
        kept.getresponse().read()
        for stalled in [b"", HALF_A_REQUEST, upload_request("job", whole("job"))[:-1]] * 100:
            with contextlib.suppress(ConnectionError):  # Most are dropped.
                links.enter_context(connect_as(NOBODY, server.port)).sendall(stalled)
        assert server.ask("GET", "/", None, right)[0] == 200
        kept.request("GET", "/", None, right)
        assert kept.getresponse().status == 200


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("before", "folder", "file"),
    [(None, 0o700, 0o600), (0o755, 0o755, 0o600), (0o2750, 0o2750, 0o640)],
)
def test_pushed_recordings_are_private_unless_the_folder_is_a_groups(before, folder, file):
    if before:
        Path("collected").mkdir()
        Path("collected").chmod(before)
    with collector(folder="collected/", umask=0o022) as server:
        server.put("job", whole("job"))
    assert [mode_of(x) for x in (server.folder, *server.folder.glob("*.jg"))] == [folder, file]


def test_a_strangers_file_in_a_sticky_folder_evicts_nothing():
    require(os.getuid() == 0, "root, to be a second user")
    Path("collected").mkdir()
    Path("collected").chmod(0o1777)
    Path("collected/pushed-theirs.jg").write_bytes(whole("theirs", 2000))
    os.chown("collected/pushed-theirs.jg", NOBODY, NOBODY)
    with collector("--max-size", "10k") as server:
        assert server.put("old", whole("old"))[0] == server.put("new", whole("new"))[0] == 200
        assert server.ids() == ["new", "old", "theirs"]


def test_without_a_token_a_web_page_can_do_nothing():
    upload = "/api/v1/recordings/job/bytes"
    with collector() as server:
        for headers in [
            {"Host": "rebound.example"},
            {"Host": "127.0.0.1.example:80"},
            {"Host": "localhost.example"},
            {"Origin": "https://site.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site"},
        ]:
            assert server.ask("GET", "/api/v1/jobs", None, headers)[0] == 403
            assert server.ask("PUT", upload, whole("job"), UPLOAD | headers)[0] == 403
        assert server.ask("POST", upload, whole("job"), UPLOAD)[0] == 405
        assert server.ask("PUT", upload, whole("job"), {"Content-Type": "text/plain"})[0] == 415
        assert server.files() == []
        for headers in {"Host": "localhost:8000"}, {"Host": "[::1]"}, {"Origin": server.url}:
            assert server.ask("GET", "/", None, headers)[0] == 200


@pytest.mark.parametrize("address", ["0.0.0.0:0", ":0", "[::]:0"])
def test_any_other_address_needs_a_token(address):
    program, *isolated = unshared("--net")
    done = jobgauge(*isolated, SANITIZED, "serve", "--listen", address, program=program)
    assert (done.returncode, "needs a token" in done.stderr) == (2, True)


def test_a_token_guards_every_route():
    with collector(env=os.environ | {"JOBGAUGE_TOKEN": "sesame"}) as server:
        right = {"Authorization": "Bearer sesame", "Host": "head.example"}
        for route in server.ask("GET", "/", None, right)[1]["routes"]:
            method, path = route.replace("*", "job").split()
            for given in "", "Bearer ", "Bearer sesam", "Bearer sesamesesame", "Bearer Sesame":
                assert (
                    server.ask(method, path, whole("job"), UPLOAD | {"Authorization": given})[0]
                    == 401
                )
        assert server.files() == []


@pytest.mark.parametrize("saved", [b"sesame", b" sesame\r\n\r\n", b"\xef\xbb\xbfsesame"])
def test_a_token_file_as_people_save_it(saved):
    Path("token").write_bytes(saved)
    with collector("--token-file", "token") as server:
        assert server.ask("GET", "/")[0] == 401
        assert server.ask("GET", "/", None, {"Authorization": "Bearer sesame"})[0] == 200


def test_unfit_secrets_stop_it_from_starting():
    Path("empty").write_text("\n")
    Path("two").write_text("one\ntwo\n")
    for encoding in ("utf-16", "utf-16-le"):
        Path(encoding).write_text("s", encoding=encoding)
    make_certificate("a"), make_certificate("b")
    for options, advice in [
        ("--token-file empty", "one word"),
        ("--token-file two", "one word"),
        ("--token-file /dev/zero", "NUL bytes"),
        ("--token-file utf-16", "probably UTF-16: save it as UTF-8"),
        ("--token-file utf-16-le", "probably UTF-16: save it as UTF-8"),
        ("--token-file /dev/null", "it is empty"),
        ("--token-file absent", "No such file"),
        ("--tls-cert two --tls-key a.key", "not in the PEM format"),
        ("--tls-cert a --tls-key /dev/null", "is empty"),
        ("--tls-cert a --tls-key /dev/zero", "over 1 MiB"),
        ("--tls-cert a --tls-key b.key", "its own key"),
    ]:
        done = jobgauge("serve", "--listen", "0", *options.split())
        assert (done.returncode, done.stdout, advice in done.stderr) == (1, "", True), done.stderr
