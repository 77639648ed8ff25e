"""Real Python environments such as people serve from, and packages to install into them."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

UV = str(Path(sys.executable).with_name("uv"))
BACKENDS = {"setuptools": "setuptools.build_meta", "hatchling": "hatchling.build"}


def pyproject(*dependencies, backend="setuptools", more=""):
    return (
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
        f'[project]\nname = "my-net"\nversion = "1.0"\ndependencies = {list(dependencies)}\n'
        f'[project.scripts]\nmy-train = "my_net.train:main"\n{more}'
    )


def write_wheel(folder, name, version):
    """A package whose VERSION says which it is, with a command that prints whether it can import `extra`."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = {version}\ndef main():\n    import extra\n    print('extra', extra.VERSION)\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name}-run = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def fill_wheelhouse(folder):
    """With build tools from the package index, so that nothing after this needs the network."""
    tools = ["pip", "setuptools", "hatchling", "editables"]
    subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder, *tools], check=True)
    for name, version in (("heavy", 1), ("heavy", 2), ("extra", 1), ("extra", 2)):
        write_wheel(folder, name, version)
    return folder


class Python:
    """An environment of one kind (pip, uv or conda) that has `heavy` 1 installed, as a stand-in for torch."""

    def __init__(self, kind, prefix, wheelhouse):
        self.prefix, self.python = prefix, str(prefix / "bin" / "python")
        tools = prefix.with_name("tools")
        tools.mkdir(parents=True)
        (tools / "uv").symlink_to(UV)
        self.variables = {
            "PATH": os.pathsep.join([str(prefix / "bin"), str(tools), os.environ["PATH"]]),
            "CONDA_PREFIX" if kind == "conda" else "VIRTUAL_ENV": str(prefix),
            **dict.fromkeys(("PIP_FIND_LINKS", "UV_FIND_LINKS"), str(wheelhouse)),
            **dict.fromkeys(("PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE"), "1"),
            "UV_CACHE_DIR": str(prefix.with_name("uv-cache")),
            "MAMBA_ROOT_PREFIX": str(wheelhouse.with_name("mamba")),
        }
        if kind == "conda":
            if not shutil.which("micromamba"):
                pytest.skip("micromamba is not installed.")
            self.run(
                "micromamba", "create", "--quiet", "--yes", "-p", prefix, "-c", "conda-forge", "python=3.12", "pip"
            )
        else:
            self.run(UV, "venv", "--quiet", "--python", sys.executable, prefix)
        self.install("heavy==1", *["pip"] * (kind == "pip"))

    def run(self, *command):
        done = subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def install(self, *what):
        """With uv whatever the kind, since it is quicker and leaves the same files."""
        self.run(UV, "pip", "install", "--quiet", "--compile-bytecode", "--python", self.python, *what)

    def contents(self):
        files = (path for path in self.prefix.rglob("*") if "__pycache__" not in path.parts and not path.is_dir())
        return {path: (path.lstat().st_size, path.lstat().st_mtime_ns) for path in files}
