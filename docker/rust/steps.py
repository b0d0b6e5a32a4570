"""Locks a workspace's dependencies, compiles them into a layer, and builds a tree: `STEP REQUEST [REPLY]`."""

from __future__ import annotations

import contextlib
import json
import os
import pwd
import shutil
import sys
from pathlib import Path
from typing import Iterator

from compiled.building import (
    Build,
    Request,
    attempt,
    dispatch,
    download_variables,
    find_cache,
    remove,
    run,
    skeleton,
    write_files,
)

# Either could make a patch's build differ from the base's, or fetch another compiler.
SETTINGS = (".cargo", "rust-toolchain", "rust-toolchain.toml")
# Tests use the library that is measured, but optimizing their own code would take longer than running it.
# That level would turn on debug assertions, and unit tests would then run checks that the measured code lacks.
QUICKLY = ["--", "-Copt-level=0", "-Cdebug-assertions=off"]


def main(arguments: list[str]) -> None:
    dispatch(arguments, {"resolve": resolve, "layer": layer, "tree": tree, "shell": shell})


def toolchain() -> str:
    """The folder of the real programs. Those on the PATH are often rustup's, which look for them under HOME."""
    rustc = shutil.which("rustc")
    if not rustc:
        sys.exit("error: there is no `rustc` on the PATH")
    beside = Path(rustc).parents[min(2, len(Path(rustc).parents) - 1)]
    homes = [beside / ".rustup", beside / "rustup", *(Path(user.pw_dir, ".rustup") for user in pwd.getpwall())]
    env = {"RUSTUP_HOME": next((str(home) for home in homes if os.path.isdir(home)), "")}
    return run([rustc, "--print", "sysroot"], Path("/"), {**env, **os.environ}).strip() + "/bin"


def variables(base: dict[str, str], request: Request, home: str, target: str) -> dict[str, str]:
    env = {**base, **request["env"], "CARGO_HOME": home, "CARGO_TARGET_DIR": target, "CARGO_INCREMENTAL": "0"}
    # Old code that forbids warnings meets new ones.
    flags = f"{request['env'].get('RUSTFLAGS', '')} --cap-lints=allow"
    return {**env, "PATH": f"{toolchain()}:{base['PATH']}", "RUSTFLAGS": flags, "CARGO_TERM_COLOR": "never"}


def add_stand_in(root: Path) -> None:
    shutil.copytree(Path(__file__).with_name("criterion"), root.with_name("criterion"), copy_function=shutil.copyfile)


def resolve(request: Request) -> object:
    with skeleton(request["files"]) as root:
        add_stand_in(root)
        env = variables(download_variables(), request, f"{request['cache']}/cargo", f"{root}/target")
        folder = root / request["workspace"]
        if (folder / "Cargo.lock").exists():
            run(["cargo", "update", "--workspace"], folder, env)
        else:
            # The option is not yet stable. Nothing is compiled with this variable.
            dated = ["-Zunstable-options", f"--publish-time={request['date']}"] if request["date"] else []
            run(["cargo", "generate-lockfile", *dated], folder, {**env, "RUSTC_BOOTSTRAP": "1"})
        for pin in request["pins"]:
            name, _, version = pin.partition("@")
            run(["cargo", "update", name, "--precise", version], folder, env)
        lock = folder / "Cargo.lock"
        files = {lock.relative_to(root).as_posix(): lock.read_text("utf-8")}
        return {"toolchain": run(["rustc", "--version"], root, env), "files": files, "dependencies": []}


def layer(request: Request) -> None:
    with skeleton(request["files"]) as root:
        add_stand_in(root)
        env = variables(download_variables(), request, f"{request['layer']}/cargo", f"{request['layer']}/target")
        folder = root / request["workspace"]
        for target in request["targets"]:
            if not compile_target(target, request["flags"], folder, env):
                sys.exit(1)
        # No output of a stub may pass for the tree's.
        packages = json.loads(
            run(["cargo", "metadata", "--format-version=1", f"--filter-platform={host(env)}"], folder, env)
        )
        own = [f"--package={package['id']}" for package in packages["packages"] if package["source"] is None]
        run(["cargo", "clean", "--release", *own], folder, env)
    # A crate may be packed with files that only their owner can read.
    run(["chmod", "-R", "a+rX", request["layer"]], Path("/"), env)


def host(env: dict[str, str]) -> str:
    return run(["rustc", "-vV"], Path("/"), env).partition("host: ")[2].split()[0]


def tree(request: Request) -> None:
    with Build(request) as build:
        add_stand_in(build.copy)
        workspace = Path(request["workspace"])
        for parent in (workspace, *workspace.parents):
            for name in SETTINGS:
                remove(build.copy / parent / name)
        # A copy, so that nothing that this tree does to the dependencies reaches another.
        target_folder = shutil.copytree(f"{request['layer']}/target", f"{build.work}/target", symlinks=True)
        env = variables(dict(os.environ), request, f"{request['layer']}/cargo", target_folder)
        env["CARGO_NET_OFFLINE"] = "true"
        build.prepare(env)
        crates: dict[str, str] = {}
        for target in request["targets"]:
            with swap_files(build, request.get("unit_files", {}) if target["kind"] == "unit" else {}):
                made = compile_target(target, request["flags"], build.copy / workspace, env)
            if not made and target["kind"] == "test" and request.get("has_untried_tests"):
                print(f"The tests of {target['id']} do not compile, and are left out.", file=sys.stderr)
            elif not made:
                build.failed.append(target["id"])
            elif target["kind"] == "lib":
                crates.update(keep_crates(build, made))
            elif target["kind"] == "bin":
                shutil.copy(made[-1]["executable"], build.bin)
            else:
                shutil.copy(made[-1]["executable"], build.add(target["label"], target["directory"], target["kinds"]))
        build.add_shell_tool("cargo", "rust.steps", ("Cargo.toml", "Cargo.lock"))
        build.add_tool("rustc", [f"{toolchain()}/rustc"])
        folders = [str(build.lib), f"{request['layer']}/target/release/deps"]
        build.describe_library(
            rustc=f"{toolchain()}/rustc", flags=env["RUSTFLAGS"].split(), crates=crates, folders=folders
        )


@contextlib.contextmanager
def swap_files(build: Build, files: dict[str, str]) -> Iterator[None]:
    """The tree's own come back with their dates, so that Cargo compiles nothing again."""
    kept = {name: (build.copy / name).rename(build.work / f"kept-{at}") for at, name in enumerate(files)}
    write_files(build.copy, files)
    yield
    for name, path in kept.items():
        path.replace(build.copy / name)


def shell(request: Request) -> None:
    """Cargo reads only the manifests in a tree, so it runs in one of links to the solver's."""
    cache, tree = find_cache(request, "target"), Path(request["tree"]).resolve()
    mirror = cache / "repo"
    if not mirror.exists():
        add_stand_in(mirror)
        # A solver may write an example to try things out.
        files = {path: text.replace("autoexamples = false\n", "") for path, text in request["files"].items()}
        write_files(mirror, files)
    for folder in {parent for path in request["files"] for parent in Path(path).parents}:
        for entry in (tree / folder).iterdir():
            if entry.name not in (*SETTINGS, "target") and not os.path.lexists(mirror / folder / entry.name):
                (mirror / folder / entry.name).symlink_to(entry)
    here = Path.cwd()
    inside = [folder for folder in (here, *here.parents) if tree in (folder, *folder.parents)]
    mirrored = [mirror / folder.relative_to(tree) for folder in inside]
    # The nearest that is no link, since Cargo would follow that back to the tree.
    os.chdir(
        next((folder for folder in mirrored if folder.resolve() == cache.resolve() / folder.relative_to(cache)), here)
    )
    env = variables(dict(os.environ), request, f"{request['layer']}/cargo", f"{cache}/target")
    os.execvpe("cargo", ["cargo", *request["words"]], {**env, "CARGO_NET_OFFLINE": "true"})


def keep_crates(build: Build, artifacts: list[Request]) -> dict[str, str]:
    """A library and all that it needs, by name. A build script's own copy of a crate is unoptimized, and gives way."""
    crates = {}
    for artifact in sorted(artifacts, key=lambda artifact: artifact["profile"]["opt_level"] != "0"):
        files = [Path(name) for name in artifact["filenames"]]
        # A target that was asked for is given under another name, and only its metadata under the one with the hash.
        hashed = [file.with_suffix(".rlib") for file in files if file.suffix == ".rmeta"]
        # Beside an rlib, a shared library is for other languages.
        others = [file for ending in (".rlib", ".so", ".dylib") for file in files if file.suffix == ending]
        for file in (hashed or others)[:1]:
            in_layer = Path(build.request["layer"], "target/release/deps", file.name)
            crates[artifact["target"]["name"].replace("-", "_")] = build.keep(file, in_layer)
    return crates


def compile_target(target: Request, flags: list[str], folder: Path, env: dict[str, str]) -> list[Request]:
    """Cargo's word on the files that were made, the target's own last. There are none if it failed."""
    command = ["cargo", "rustc", "--message-format=json-render-diagnostics", *flags, *target["options"]]
    output = attempt(command + (QUICKLY if "tests" in target["kinds"] else []), folder, env) or ""
    messages = [json.loads(line) for line in output.splitlines() if line.startswith('{"reason":"compiler-artifact"')]
    # Cargo builds a package's programs beside its tests and benchmarks, and may finish one of them last.
    messages.sort(key=lambda message: target["kind"] in message["target"]["kind"] or message["profile"]["test"])
    return messages
