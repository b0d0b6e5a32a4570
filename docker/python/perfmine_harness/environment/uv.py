"""Runs a pinned uv, which is fetched into the cache on first use."""

from __future__ import annotations

import base64
import hashlib
import html
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import zipfile
from typing import Mapping

from .step import StepError, run

VERSION = "0.13.15"

# What uv prints when the fault lies with the network or the index, and not with the requirements.
UNREACHABLE = re.compile(
    r"error sending request|Request failed after|HTTP status server error|HTTP status client error \((40[1378]|429)"
    r"|network timeout|invalid peer certificate|could not be queried|error decoding response body"
)


class Uv:
    def __init__(self, cache: str) -> None:
        self.cache = cache
        self._program = os.path.join(cache, f"uv-{VERSION}")
        if not os.path.exists(self._program):
            _bootstrap(self._program)

    def run(self, *arguments: str, env: Mapping[str, str] | None = None) -> subprocess.CompletedProcess[str]:
        settings = {"UV_CACHE_DIR": os.path.join(self.cache, "uv"), "UV_DEFAULT_INDEX": index_url(), **(env or {})}
        return run([self._program, "--no-config", "--system-certs", "--color=never", *arguments], settings)

    def pip(self, *arguments: str) -> str | None:
        """Returns None on success, and otherwise uv's reason. An index that is down is the machine's fault."""
        done = self.run("pip", *arguments, "--no-python-downloads")
        if done.returncode == 0:
            return None
        report = re.search(r"^\s*(error:|\u00d7).*", done.stdout, re.DOTALL | re.MULTILINE)
        reason = " ".join((report.group() if report else done.stdout).split())[:300]
        # A package's own build may print anything, such as its failure to download something.
        if UNREACHABLE.search(re.split(r"\[std(?:out|err)\]", done.stdout)[0]) or done.returncode < 0:
            raise StepError(f"The package index did not answer ({reason})", "machine")
        return reason


def index_url() -> str:
    chosen = (os.environ.get(name) for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    return next(filter(None, chosen), "https://pypi.org/simple")


def _bootstrap(program: str) -> None:
    os.makedirs(os.path.dirname(program), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(program)) as directory:
        fetched = os.path.join(directory, "uv")
        installed = shutil.which("uv")
        if installed and run([installed, "--version"]).stdout.split()[:2] == ["uv", VERSION] and _is_binary(installed):
            shutil.copy(installed, fetched)
        else:
            wheel = _wheel_from_pip(directory) or _wheel_from_index()
            with zipfile.ZipFile(io.BytesIO(wheel)) as archive, open(fetched, "wb") as file:
                file.write(archive.read(f"uv-{VERSION}.data/scripts/uv"))
        os.chmod(fetched, 0o755)
        os.replace(fetched, program)


def _is_binary(path: str) -> bool:
    """A version manager's shim would stop working once it is copied."""
    with open(path, "rb") as file:
        return file.read(2) != b"#!"


def _wheel_from_pip(directory: str) -> bytes | None:
    """None if this Python has no pip, or pip fails. It takes a refused login for a missing package."""
    python = sys.executable
    if run([python, "-m", "pip", "--version"]).returncode != 0:
        if run([python, "-m", "venv", os.path.join(directory, "venv")]).returncode != 0:
            return None
        python = os.path.join(directory, "venv", "bin", "python")
    env = {"PIP_INDEX_URL": index_url(), "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "2"}
    bundle = os.environ.get("SSL_CERT_FILE")
    options = ["--only-binary=:all:", "--no-deps", "--no-cache-dir", "--quiet", *(["--cert", bundle] if bundle else [])]
    done = run([python, "-m", "pip", "download", *options, "--dest", directory, f"uv=={VERSION}"], env)
    if done.returncode != 0:
        return None
    with open(os.path.join(directory, next(n for n in os.listdir(directory) if n.endswith(".whl"))), "rb") as file:
        return file.read()


def _wheel_from_index() -> bytes:
    page = index_url().rstrip("/") + "/uv/"
    machine = platform.machine()
    system = "macosx" if sys.platform == "darwin" else "manylinux" if platform.libc_ver()[0] == "glibc" else "musllinux"
    wanted = re.compile(rf"uv-{re.escape(VERSION)}-[^/#]*{system}[^/#]*_{machine}[^/#]*\.whl#sha256=(\w+)")
    try:
        for link in re.findall(r'href="([^"]+)"', _download(page).decode()):
            match = wanted.search(link)
            if match:
                wheel = _download(urllib.parse.urljoin(page, html.unescape(link)))
                if hashlib.sha256(wheel).hexdigest() != match.group(1):
                    raise StepError("The download of uv does not match its checksum", "machine")
                return wheel
    except (OSError, ValueError) as error:
        raise StepError(f"Could not fetch uv from the package index ({error})", "machine") from error
    raise StepError(f"The package index has no uv {VERSION} for {system} on {machine}", "machine")


def _download(url: str) -> bytes:
    parts = urllib.parse.urlsplit(url)
    request = urllib.request.Request(parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())
    if parts.username is not None:
        login = urllib.parse.unquote(f"{parts.username}:{parts.password or ''}")
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
    with urllib.request.urlopen(request, timeout=60) as response:
        return bytes(response.read())
