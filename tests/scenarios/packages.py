"""Tiny packages, as entries for a scenario's `served` files."""

import io
import json
import tarfile
import zipfile

_BACKEND = """\
import zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{{wheel_directory}}/{name}-1.0-py3-none-any.whl", "w") as wheel:
        for path, text in {files!r}.items():
            wheel.writestr(path, text)
    return "{name}-1.0-py3-none-any.whl"

"""
_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def wheel(name, code="VERSION = '1.0'\n"):
    """A wheel and its page in a simple index."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for path, text in _wheel_files(name, code).items():
            zipped.writestr(path, text)
    return _indexed(name, f"{name}-1.0-py3-none-any.whl", archive.getvalue())


def sdist(name, while_building=""):
    """A source package that runs the Python code `while_building` when it is installed."""
    backend = _BACKEND.format(name=name, files=_wheel_files(name, "")) + while_building
    archive = _tarball(f"{name}-1.0", {"pyproject.toml": _PYPROJECT, "backend.py": backend})
    return _indexed(name, f"{name}-1.0.tar.gz", archive)


def npm_package(name, postinstall=None):
    """Its script cannot use placeholders, which are not filled in inside archives."""
    manifest = {
        "name": name,
        "version": "1.0.0",
        "scripts": {"postinstall": postinstall} if postinstall else {},
    }
    version = {**manifest, "dist": {"tarball": "{{registry}}" + f"/files/{name}-1.0.0.tgz"}}
    document = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    archive = _tarball("package", {"package.json": json.dumps(manifest), "index.js": ""})
    return {f"/{name}": json.dumps(document), f"/files/{name}-1.0.0.tgz": archive}


def _wheel_files(name, code):
    info = f"{name}-1.0.dist-info"
    return {
        f"{name}.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }


def _indexed(name, file_name, content):
    page = f'<!DOCTYPE html><a href="/files/{file_name}">{file_name}</a>'
    return {f"/simple/{name}/": page, f"/files/{file_name}": content}


def _tarball(folder, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{path}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive.getvalue()
