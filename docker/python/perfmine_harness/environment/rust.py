"""Puts a project's crates into a layer, and lets cargo build from them offline."""

from __future__ import annotations

import json
import os
import pwd
import shutil
import tempfile
from pathlib import Path

from .step import StepError, last_line, run, serve

PREFIX = "crate:"
REGISTRY = "registry+https://github.com/rust-lang/crates.io-index"
UNREACHABLE = ("spurious network error", "failed to download", "failed to update registry", "download of config.json")


def main(arguments: list[str]) -> None:
    serve(arguments, make_lock)


def make_lock(request: dict[str, str]) -> str:
    """For a project that has no Cargo.lock. The folder has its manifests, and none of its code."""
    reason = _cargo(["generate-lockfile", "--manifest-path", request["manifest"]], request["cache"])
    if reason is not None:
        raise StepError(f"The crates do not resolve ({reason})")
    folders = Path(request["manifest"]).parents
    return next(f / "Cargo.lock" for f in folders if (f / "Cargo.lock").exists()).read_text(encoding="utf-8")


def vendor(crates: list[str], layer: str, cache: str) -> None:
    """Each is like `crate:NAME@VERSION`."""
    wanted = [(name, version) for name, _, version in (crate[len(PREFIX) :].partition("@") for crate in crates)]
    folder = Path(layer, "crates")
    # One build cannot hold two compatible versions of a crate, as base and expert together may. Those come singly.
    first = list({(name, _series(version)): (name, version) for name, version in reversed(wanted)}.values())
    _vendor(first, wanted, folder, cache)
    for name, version in wanted:
        if not (folder / f"{name}-{version}").exists():
            reason = _vendor([(name, version)], wanted, folder, cache)
            if reason is not None:
                raise StepError(f"The crate {name} {version} does not install ({reason})")
    # Some crates are packed with files that only their owner can read.
    run(["chmod", "-R", "a+rX", str(folder)])


def cargo_variables(native: Path, layer: str) -> dict[str, str]:
    home = native / "work" / "cargo"
    home.mkdir(parents=True, exist_ok=True)
    crates = Path(layer, "crates")
    if crates.exists():
        sources = f'[source.crates-io]\nreplace-with = "layer"\n[source.layer]\ndirectory = {json.dumps(str(crates))}\n'
        (home / "config.toml").write_text(sources, encoding="utf-8")
    return {
        "PATH": _toolchain_path(),
        "CARGO_HOME": str(home),
        "CARGO_NET_OFFLINE": "true",
        "CARGO_TARGET_DIR": str(native.parent / "compiler-cache" / "cargo"),
        "CARGO_PROFILE_RELEASE_DEBUG": "1",
        "CARGO_PROFILE_RELEASE_STRIP": "false",
        "MATURIN_STRIP": "false",
        "MATURIN_NO_INSTALL_RUST": "1",
        # For an editable install it would build without optimization.
        "SETUPTOOLS_RUST_CARGO_PROFILE": "release",
    }


def _series(version: str) -> str:
    major, minor, _ = version.split(".", 2)
    return major if major != "0" else f"0.{minor}"


def _vendor(chosen: list[tuple[str, str]], known: list[tuple[str, str]], folder: Path, cache: str) -> str | None:
    """Through a package that depends on them. Its lock file lets cargo take versions that were yanked since."""
    needs = [
        f'c{number} = {{ package = "{name}", version = "={version}", default-features = false }}'
        for number, (name, version) in enumerate(chosen)
    ]
    manifest = ['[package]\nname = "perfmine-layer"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n[workspace]']
    locked = [f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = "{REGISTRY}"' for name, version in known]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "Cargo.toml").write_text("\n".join([*manifest, "[dependencies]", *needs]), encoding="utf-8")
        Path(directory, "Cargo.lock").write_text("\n".join(["version = 3", *locked]), encoding="utf-8")
        Path(directory, "lib.rs").touch()
        options = ["--quiet", "--versioned-dirs", "--no-delete", "--manifest-path", f"{directory}/Cargo.toml"]
        return _cargo(["vendor", *options, str(folder)], cache)


def _cargo(arguments: list[str], cache: str) -> str | None:
    """Returns None on success, and otherwise cargo's reason."""
    env = {"PATH": _toolchain_path(), "CARGO_HOME": os.path.join(cache, "cargo")}
    if not shutil.which("cargo", path=env["PATH"]):
        raise StepError("The sandbox has no cargo. Install Rust, or use Docker", "machine")
    if "SSL_CERT_FILE" in os.environ:
        env["CARGO_HTTP_CAINFO"] = os.environ["SSL_CERT_FILE"]
    done = run(["cargo", *arguments], env, "/")
    if done.returncode != 0 and any(sign in done.stdout for sign in UNREACHABLE):
        raise StepError(f"The registry of crates did not answer ({last_line(done.stdout)})", "machine")
    return None if done.returncode == 0 else last_line(done.stdout)


def _toolchain_path() -> str:
    """rustup's stand-ins need the user's home, and would download the version that a project names."""
    path = os.environ["PATH"]
    if not shutil.which("rustup"):
        return path
    home = os.environ.get("RUSTUP_HOME") or os.path.join(pwd.getpwuid(os.getuid()).pw_dir, ".rustup")
    done = run(["rustup", "which", "cargo"], {"RUSTUP_HOME": home}, "/")
    return f"{os.path.dirname(done.stdout.strip())}{os.pathsep}{path}" if done.returncode == 0 else path
