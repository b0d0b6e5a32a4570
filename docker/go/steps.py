"""Resolves a module's dependencies, compiles them into a layer, and builds a tree: `STEP REQUEST [REPLY]`."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from compiled.building import (
    Build,
    Request,
    attempt,
    dispatch,
    download_variables,
    find_cache,
    run,
    skeleton,
    write_files,
)

STUB = "./perfmine_imports"
PROVIDER = "{{with .Module}}{{if not (or .Main .Replace)}}{{.Path}}@{{.Version}}{{end}}{{end}}"
# Compressing the line tables would take half of the linker's time.
LINKING = "-ldflags=-compressdwarf=false"


def main(arguments: list[str]) -> None:
    dispatch(arguments, {"resolve": resolve, "layer": layer, "tree": tree, "shell": shell})


def variables(base: dict[str, str], request: Request, modules: str, cache: str) -> dict[str, str]:
    if not shutil.which("go"):
        sys.exit("error: there is no `go` on the PATH")
    fixed = {"GOMODCACHE": modules, "GOCACHE": cache, "GOTOOLCHAIN": "local", "GOWORK": "off", "GOENV": "off"}
    env = {**base, **request["env"], **fixed}
    return {**env, "GOFLAGS": f"{request['env'].get('GOFLAGS', '')} -modcacherw -buildvcs=false"}


def resolve(request: Request) -> object:
    """Completes each go.mod and go.sum. What go.mod does not require gets its newest release as of the date."""
    cache = f"{request['cache']}/go"
    env = variables(download_variables(), request, f"{cache}/modules", f"{cache}/resolving")
    files, dependencies = {}, set()
    with skeleton(request["files"]) as root:
        for module in request["modules"]:
            folder = root / module
            declared = (folder / "go.mod").read_text("utf-8")
            listing = ["go", "list", "-mod=mod", "-e", "-f", PROVIDER]
            imports = run(["go", "list", "-mod=mod", "-e", "-f", '{{join .Imports " "}}', STUB], folder, env).split()
            direct = {line.partition("@")[0] for line in run([*listing, STUB, *imports], folder, env).split()}
            undeclared = sorted(path for path in direct if path not in declared.split())
            dated = [pin for path in undeclared for pin in find_release(path, request["date"], folder, env)]
            (folder / "go.mod").write_text(declared, "utf-8")
            for pin in [*dated, *request["pins"]]:
                run(["go", "mod", "edit", f"-require={pin}"], folder, env)
            dependencies.update(run([*listing, "-deps", STUB], folder, env).split())
            # With -e, a download that failed would pass for a package that does not exist.
            print(
                run(["go", "list", "-mod=mod", "-e", "-deps", "-f", "{{with .Error}}{{.}}{{end}}", STUB], folder, env)
            )
            for path in folder.glob("go.[ms][ou][dm]"):
                files[path.relative_to(root).as_posix()] = path.read_text("utf-8")
        version = run(["go", "env", "GOVERSION"], root, env)
    return {"toolchain": version, "files": files, "dependencies": sorted(dependencies)}


def find_release(path: str, date: str | None, folder: Path, env: dict[str, str]) -> list[str]:
    listing = attempt(["go", "list", "-mod=mod", "-m", "-versions", path], folder, env) if date else None
    versions = (listing or "").split()[1:]
    # If all releases are younger, the first is nearest.
    low, high = 0, len(versions) - 1
    while low < high:
        middle = (low + high + 1) // 2
        info = attempt(["go", "list", "-mod=mod", "-m", "-json", f"{path}@{versions[middle]}"], folder, env)
        low, high = (middle, high) if json.loads(info or "{}").get("Time", "") <= date else (low, middle - 1)
    return [f"{path}@{version}" for version in versions[low : low + 1]]


def layer(request: Request) -> None:
    """The standard library is compiled once for all layers, in a cache that no other code gets into."""
    own, shared = request["layer"], f"{request['cache']}/go"
    env = variables(download_variables(), request, f"{own}/modules", f"{own}/compiled")
    with skeleton(request["files"]) as root:
        env["GOPROXY"] = f"{Path(shared, 'modules/cache/download').as_uri()},{env.get('GOPROXY') or default_proxy(env)}"
        listing = ["go", "list", "-mod=mod", "-e", "-deps", *request["flags"], "-f"]
        usable = "{{if not (or .Error .DepsErrors .Incomplete)}}{{.Standard}}:{{.ImportPath}}{{end}}"
        packages = {module: run([*listing, usable, STUB], root / module, env).split() for module in request["modules"]}
        standard = {line[5:] for lines in packages.values() for line in lines if line.startswith("true:")}
        library = f"{shared}/{run(['go', 'env', 'GOVERSION'], root, env).split()[0]}"
        run(["go", "build", *request["flags"], *sorted(standard)], root, {**env, "GOCACHE": library})
        shutil.copytree(library, env["GOCACHE"], dirs_exist_ok=True)
        for module, lines in packages.items():
            others = [line[6:] for line in lines if line.startswith("false:") and not line.endswith(STUB[1:])]
            # One that does not compile matters only if a build needs it, and that build will say so.
            if others:
                attempt(["go", "build", "-mod=mod", *request["flags"], *others], root / module, env)


def default_proxy(env: dict[str, str]) -> str:
    return run(["go", "env", "GOPROXY"], Path("/"), env).strip()


def tree(request: Request) -> None:
    with Build(request) as build, tempfile.TemporaryDirectory() as temporary:
        # A copy, so that nothing that this tree does to the cache reaches another.
        cache = shutil.copytree(f"{request['layer']}/compiled", f"{temporary}/cache", copy_function=shutil.copy)
        env = variables(dict(os.environ), request, f"{request['layer']}/modules", cache)
        env.update(GOPROXY="off", GOSUMDB="off")
        build.prepare(env)
        for package in request["packages"]:
            if not build_package(build, package, env):
                build.failed.append(package["directory"])
        if not build.failed:
            keep_packages(build, Path(cache), env)
        build.add_shell_tool("go", "go.steps", ("go.mod", "go.sum"))


def shell(request: Request) -> None:
    cache = find_cache(request, "compiled")
    env = variables(dict(os.environ), request, f"{request['layer']}/modules", f"{cache}/compiled")
    tree = os.path.realpath(request["tree"])
    overlay = cache / "overlay.json"
    if not overlay.exists():
        write_files(cache / "manifests", request["files"])
        replaced = {f"{tree}/{path}": f"{cache}/manifests/{path}" for path, text in request["files"].items() if text}
        overlay.write_text(json.dumps({"Replace": replaced}))
    flags = [env["GOFLAGS"], *request["flags"], f"'-overlay={overlay}'", os.environ.get("GOFLAGS", "")]
    env.update(GOPROXY="off", GOSUMDB="off", GOFLAGS=" ".join(flags), PWD=os.getcwd())
    os.execvpe("go", ["go", *request["words"]], env)


def build_package(build: Build, package: Request, env: dict[str, str]) -> bool:
    directory = package["directory"]
    module, folder = build.copy / package["module"], build.copy / directory
    # A patch may merge a package into another.
    if not any(folder.glob("*.go")):
        return True
    words = [*list_flags(build, module), f"./{folder.relative_to(module)}"]
    name = attempt(["go", "list", "-e", "-f", "{{.Name}}", *words], module, env)
    if name is None:
        return False
    name = name.strip()
    if name == "main" and attempt(["go", "build", LINKING, "-o", f"{build.bin}/", *words], module, env) is None:
        return False
    if not package["tests"] or not any(folder.glob("*_test.go")):
        return name == "main" or attempt(["go", "build", *words], module, env) is not None
    write_files(folder, marks(name))
    binary = build.add(directory, directory, ["tests", "benchmarks"])
    command = ["go", "test", "-c", "-vet=off", LINKING, "-o", str(binary)]
    if attempt([*command, *words], module, env) is not None:
        return True
    # The compiler stops at ten errors, and each is needed to tell which tests can stay.
    attempt([*command, "-gcflags=-e", *words], module, env)
    return False


def list_flags(build: Build, module: Path) -> list[str]:
    return ["-mod=vendor" if (module / "vendor/modules.txt").exists() else "-mod=mod", *build.request["flags"]]


def keep_packages(build: Build, cache: Path, env: dict[str, str]) -> None:
    """All that a driver may import. Where modules differ in their versions, the one with most packages decides."""
    packages, kept = build.request["packages"], {}
    for name, _ in reversed(Counter(package["module"] for package in packages).most_common()):
        module = build.copy / name
        folders = [build.copy / package["directory"] for package in packages if package["module"] == name]
        wanted = [STUB, *(f"./{folder.relative_to(module)}" for folder in folders if any(folder.glob("*.go")))]
        form = '{{if and .Export (ne .Name "main")}}{{.ImportPath}}={{.Export}}{{end}}'
        listed = run(
            ["go", "list", "-e", "-export", "-deps", "-f", form, *list_flags(build, module), *wanted], module, env
        )
        for path, _, file in (line.partition("=") for line in listed.splitlines() if line):
            kept[path] = build.keep(Path(file), Path(build.request["layer"], "compiled", Path(file).relative_to(cache)))
    build.describe_library(tools=run(["go", "env", "GOTOOLDIR"], build.copy, env).strip(), packages=kept)


def marks(package: str) -> dict[str, str]:
    """Benchmarks run in the order of their files, with those outside the package last."""
    template = Path(__file__).with_name("marks.go.template").read_text("utf-8")
    files = {
        "0000_perfmine_test.go": (package, "Start", "PS"),
        "zzzz_perfmine_test.go": (f"{package}_test", "Stop", "R"),
    }
    return {
        file: template.replace("@PACKAGE@", clause).replace("@NAME@", name).replace("@LETTERS@", letters)
        for file, (clause, name, letters) in files.items()
    }
