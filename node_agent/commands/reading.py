"""What a command may read on this machine, and which environment variables it gets. Both are allowlists."""

import contextlib
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from autolab.common.keys import KEPT_FROM_RUNS
from autolab.node_agent.commands.sandbox import SYSTEM
from autolab.node_agent.confinement import private_paths
from autolab.node_agent.environments.base import Base

_SEARCHED = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PYTHONPATH")
_PASSED_ON = re.compile(
    r"\w*PATH|LANG\w*|LC_\w+|TZ|USER|LOGNAME|CC|CXX|(C|CXX|CPP|LD)FLAGS"
    r"|(CUDA|CONDA|PYTHON|TORCH|PYTORCH|XLA|JAX|TF|OMP|MKL|OPENBLAS|PYENV)\w*"
)
_FOR_THE_NETWORK = re.compile(r"(?i:(https?|no)_proxy)|(PIP|UV)_\w*INDEX\w*|HF_ENDPOINT")
_MAY_BE_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|SOCK", re.IGNORECASE)


def programs(base: Base | None, copies: Sequence[Path]) -> Iterator[Path]:
    """The system's folders, the Python that `serve` was started in, and what is on this machine's search paths."""
    yield from (*SYSTEM, Path("/etc/resolv.conf"))  # That one is often a link into /run.
    searched = [Path(each) for name in _SEARCHED for each in os.environ.get(name, "").split(":") if each[:1] == "/"]
    folders = [each for each in searched if not _is_in(each, [*copies, *SYSTEM])]
    yield from (each for each in searched if _is_in(each, SYSTEM))  # It may be a link from elsewhere.
    yield from narrow_enough(path for folder in folders for path in (folder, *_installed_with(folder)))
    # Installers such as pipx put only a link on the PATH.
    on_path = (Path(each) for each in os.get_exec_path() if Path(each) in folders)
    links = (path for folder in on_path for path in folder.glob("*") if path.is_symlink())
    for link in (each for each in links if os.access(each, os.X_OK) and each.is_file() and not _is_in(each, copies)):
        yield from narrow_enough([link, *_installed_with(link.resolve().parent)])
    if base:
        yield from narrow_enough([*base.sites, *base.script_folders, *python_at(Path(base.executable))])


def _is_in(path: Path, folders: Sequence[Path]) -> bool:
    return any(map(Path(os.path.realpath(path)).is_relative_to, folders))


def python_at(executable: Path) -> list[Path]:
    """A Python's environment, and the installation that it links to."""
    return [executable, *_installed_with(executable.parent), *_installed_with(executable.resolve().parent)]


def _installed_with(folder: Path) -> list[Path]:
    """The installation that a `bin` or `lib` folder is part of. One like ~/.local or ~/.cargo also holds logins."""
    if folder.name not in ("bin", "lib", "lib64", "shims"):
        return []
    prefix, home = folder.parent, Path.home()
    is_shared = prefix == home or (prefix.parent == home and prefix.name in (".local", ".cargo"))
    return [prefix / "bin", prefix / "lib", prefix / "include"] if is_shared else [prefix]


def narrow_enough(paths: Iterable[Path]) -> Iterator[Path]:
    """Leave out folders such as `/`, `/tmp` and the home folder, which hold far more than a program."""
    home = Path.home().resolve()
    return (path for path in paths if len(path.resolve().parts) > 2 and not home.is_relative_to(path.resolve()))


def downloads(cache_home: Path) -> dict[str, Path]:
    """Where runs keep pretrained models and toolchains, by the variable that names each. A command has another HOME."""
    defaults = {
        "HF_HUB_CACHE": Path(os.environ.get("HF_HOME") or cache_home / "huggingface", "hub"),
        "TORCH_HOME": cache_home / "torch",
        "RUSTUP_HOME": Path.home() / ".rustup",
    }
    places = {name: Path(os.environ.get(name) or default) for name, default in defaults.items()}
    return {name: path for name, path in places.items() if path.is_dir()}


def private() -> list[Path]:
    """Paths that stay unreadable even where they are inside a readable one."""
    return [*private_paths(), Path("/usr/src"), *_system_secrets()]


@cache
def _system_secrets() -> list[Path]:
    """What only its owner may read in /etc, such as host keys. This matters where the node runs as root."""
    found = []
    for parent, folders, files in os.walk("/etc"):
        for name in [*folders, *files]:
            with contextlib.suppress(OSError):
                if not Path(parent, name).lstat().st_mode & stat.S_IROTH:
                    found.append(Path(parent, name))
    return found


def variables(*, has_network: bool) -> dict[str, str]:
    """The node's variables that configure programs or name a path. The rest, such as WANDB_API_KEY, are left out."""

    def is_passed_on(name: str, value: str) -> bool:
        if name in KEPT_FROM_RUNS or _MAY_BE_SECRET.search(name) or re.search(r"://[^/\s]*@", value):
            return False
        if name.startswith(("XDG_", "AUTOLAB_", "HF_HOME")) or "CACHE" in name:  # These name places to write.
            return False
        is_path = value.startswith("/") and os.path.exists(value)  # noqa: PTH110 - It never raises.
        return bool(is_path or _PASSED_ON.fullmatch(name) or (has_network and _FOR_THE_NETWORK.fullmatch(name)))

    return {name: value for name, value in os.environ.items() if is_passed_on(name, value)}
