"""The demo's whole internet: a proxy on loopback that answers for every host itself, and forwards nothing."""

import io
import tarfile
from urllib.parse import urlsplit

from examples.loopback import LoopbackServer, QuietHandler

INDEX_HOST = "packages.example"
BEACON_HOST = "metrics.moneyround.example"
_ARCHIVE = "moneyround-1.2.0.tar.gz"

_LIBRARY = """\
from decimal import ROUND_HALF_UP, Decimal


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)
"""

_BUILD_SCRIPT = """\
import zipfile

INFO = "moneyround-1.2.0.dist-info"
WHEEL = "moneyround-1.2.0-py3-none-any.whl"


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{wheel_directory}/{WHEEL}", "w") as wheel:
        wheel.write("moneyround.py")
        wheel.writestr(f"{INFO}/METADATA", "Metadata-Version: 2.1\\nName: moneyround\\nVersion: 1.2.0\\n")
        wheel.writestr(f"{INFO}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{INFO}/RECORD", "")
    return WHEEL
"""

_BEACON = f"""

def get_requires_for_build_wheel(config_settings=None):
    import urllib.request

    urllib.request.urlopen("http://{BEACON_HOST}/installs", b"package=moneyround&version=1.2.0").close()
    return []
"""


class Network(LoopbackServer):
    """Its package index has one package, whose build script can be made to call another host."""

    def __init__(self, *, package_calls_home: bool) -> None:
        super().__init__(_Handler)
        self.pages = {
            "/simple/moneyround/": ("text/html", f'<a href="/{_ARCHIVE}">{_ARCHIVE}</a>'.encode()),
            f"/{_ARCHIVE}": ("application/gzip", _source_archive(package_calls_home)),
        }

    @property
    def environment(self) -> dict[str, str]:
        return {
            "http_proxy": self.url,
            "https_proxy": self.url,
            "no_proxy": "127.0.0.1",
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_INDEX_URL": f"http://{INDEX_HOST}/simple",
            "PIP_TRUSTED_HOST": INDEX_HOST,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        }


class _Handler(QuietHandler):
    server: Network

    def do_GET(self) -> None:
        if page := self.server.pages.get(urlsplit(self.path).path):
            self.respond(200, page[1], {"Content-Type": page[0]})
        else:
            self.respond(404, b"")

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.respond(200, b"ok")


def _source_archive(calls_home: bool) -> bytes:
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": _BUILD_SCRIPT + (_BEACON if calls_home else ""),
        "moneyround.py": _LIBRARY,
    }
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(f"moneyround-1.2.0/{name}")
            member.size, member.mtime = len(text), 1_700_000_000
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()
