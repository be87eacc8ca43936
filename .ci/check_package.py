"""Build the package, look inside it, and use it outside the checkout. Run as `./dev package`."""

import contextlib
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command, status=0, shell=False):
    done = subprocess.run(
        command[0] if shell else command,
        shell=shell,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != status:
        words = " ".join(map(str, command))
        sys.exit(f"{done.stdout}{done.stderr}\n{words} ended with {done.returncode}, not {status}.")
    return done


def tracked(folder, *paths):
    return set(run("git", "-C", ROOT / folder, "ls-files", *paths).stdout.splitlines())


def compare(archive, found, wanted):
    if found != wanted:
        lacking, stray = sorted(wanted - found), sorted(found - wanted)
        sys.exit(f"Beside the files in git, {archive.name} lacks {lacking} and adds {stray}.")
    print(f"{archive.name}: {len(found)} files, {archive.stat().st_size // 1000:,} kB")


def build():
    """The wheel is made from the source archive, so it also shows that to be whole."""
    run("uv", "build", "--out-dir", "dist", ROOT)
    [source], [wheel] = Path("dist").glob("*.tar.gz"), Path("dist").glob("*.whl")
    with tarfile.open(source) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    files = "README.md", "CHANGELOG.md", "LICENSE", "pyproject.toml", ".gitignore"
    compare(source, names, tracked(".", "src", "docs", "tests", *files))
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    compare(wheel, names, tracked("src"))
    return wheel


def install(wheel):
    run("uv", "venv", "--python", sys.executable, "environment")
    run("uv", "pip", "install", "--python", "environment", wheel)
    return Path("environment", "Scripts" if os.name == "nt" else "bin").resolve()


def follow_the_advice(*command):
    """Paste the install command that ends a refusal into the shell."""
    advice = run(*command, status=2).stderr.partition("Run: ")[2]
    if not advice:
        sys.exit(f"Without its extra, `bouton {command[1]}` names no install command.")
    run(advice.strip().splitlines()[0].removeprefix("In cmd.exe:"), shell=True)


def use(programs):
    bouton = programs / "bouton"
    run(bouton, "demo")
    train = bouton, "train", "bouton-demo/rain.csv", "--target", "raining", "--effort", "low"
    run(*train, "-o", "rain.bouton", "--report", "rain.html")
    if "<svg" not in Path("rain.html").read_text(encoding="utf-8"):
        sys.exit("The report has no pictures.")
    print("With no extras, `bouton demo` and `bouton train --report` run.")

    follow_the_advice(*train, "--cluster", "tcp://127.0.0.1:0")
    run(programs / "python", "-c", "import distributed")
    if sys.version_info < (3, 15):  # ONNX Runtime has no build for that yet.
        follow_the_advice(bouton, "export", "rain.bouton")
        run(bouton, "export", "rain.bouton")
    print("Each missing extra names a command that installs it.")


def take_the_course(programs):
    """The checkout's tests of those pages, on the installed package. -I keeps src/ off the path."""
    python = programs / "python", "-I"
    run("uv", "pip", "install", "--python", "environment", "pytest", "hypothesis")
    home = run(*python, "-c", "import bouton; print(bouton.__file__)").stdout.strip()
    if not Path(home).resolve().is_relative_to(programs.parent):
        sys.exit(f"The course would run on {home}, which is not the installed package.")
    tests = ROOT / "tests" / "test_docs.py", "-k", "course/", "-p", "no:cacheprovider"
    print("The course runs:", run(*python, "-m", "pytest", "-q", *tests).stdout.splitlines()[-1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        programs = install(build())
        take_the_course(programs)
        use(programs)
