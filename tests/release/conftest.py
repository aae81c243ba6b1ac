import tempfile

import pytest

pytest.register_assert_rewrite("user")

from user import User, artefact  # noqa: E402


def new_user():
    with tempfile.TemporaryDirectory(prefix="jobgauge-") as home:
        yield User(home)


user = pytest.fixture(new_user, name="user")
wheel_user = pytest.fixture(new_user, name="wheel_user", scope="session")
tarball_user = pytest.fixture(new_user, name="tarball_user", scope="session")


@pytest.fixture(scope="session")
def wheel(wheel_user):
    wheel_user.pip_install("--only-binary=:all:", wheel_user.receive(artefact("*.whl")))
    return wheel_user


@pytest.fixture(scope="session")
def tarball(tarball_user):
    archive = tarball_user.receive(artefact("*-linux-x86_64.tar.gz"))
    tarball_user.run("tar", "-xf", archive)
    tarball_user.run("mv", archive.name.removesuffix(".tar.gz"), "my tools")
    tarball_user.use(tarball_user.home / "my tools")
    return tarball_user


@pytest.fixture(params=["wheel", "tarball"])
def installed(request):
    """A user who has one of the two binary forms."""
    return request.getfixturevalue(request.param)
