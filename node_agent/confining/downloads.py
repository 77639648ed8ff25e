"""The cache for what a confined run downloads or compiles. Each climb has its own.

The user's own cache stays read-only, since their other programs load and run what is in it. The climb's starts with
links to the models that the user already has, so that they need no second download.
"""

import contextlib
import os
import shutil
import threading
from pathlib import Path

from autolab.node_agent.confining.policy import Policy

_FOLDERS = {
    "XDG_CACHE_HOME": "",
    "HF_HOME": "huggingface",
    "HF_HUB_CACHE": "huggingface/hub",
    "HF_DATASETS_CACHE": "huggingface/datasets",
    "TORCH_HOME": "torch",
    "TORCH_EXTENSIONS_DIR": "torch_extensions",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "CUDA_CACHE_PATH": "cuda",
    "CUPY_CACHE_DIR": "cupy",
    "KERAS_HOME": "keras",
    "MPLCONFIGDIR": "matplotlib",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
}
_COPIED_BELOW_BYTES = 4096
"""Small files, such as a hub's refs and locks, are copied, since the libraries write to them again."""
_one_at_a_time = threading.Lock()


def _users_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def _users_hub() -> Path:
    return Path(os.environ.get("HF_HOME") or _users_cache() / "huggingface")


def _users_settings() -> dict[str, Path]:
    """These libraries keep their settings with their downloads. Without them a run would quietly train another way."""
    keras = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras")
    return {"huggingface/accelerate": _users_hub() / "accelerate", "keras": keras}


def users_own() -> dict[str, Path]:
    """Where the user's programs keep models, by the variable that names each place."""
    cache, hub = _users_cache(), _users_hub()
    usual = {"HF_HUB_CACHE": hub / "hub", "HF_DATASETS_CACHE": hub / "datasets", "TORCH_HOME": cache / "torch"}
    return {name: Path(os.environ.get(name) or default) for name, default in usual.items()}


def variables(data: Path, policy: Policy) -> dict[str, str]:
    """Point the libraries at the climb's cache, except for those whose usual place the node's owner has allowed."""
    usual = {name: Path(os.environ[name]) for name in _FOLDERS if os.environ.get(name)} | users_own()
    allowed = {name: path for name, path in usual.items() if policy.may_write(path)}
    with _one_at_a_time:
        if not os.path.lexists(data / ".cache"):  # Only ever before a run has had the chance to put links there.
            models = {_FOLDERS[name]: path for name, path in users_own().items() if name not in allowed}
            _fill(data / ".cache", models | _users_settings())
    return {name: str(allowed.get(name) or data / ".cache" / folder) for name, folder in _FOLDERS.items()}


def made_in(data: Path) -> dict[str, Path]:
    """The folders of models that the climb's cache has, by variable. A run may have put a link in the place of one."""
    places = {name: data.resolve() / ".cache" / _FOLDERS[name] for name in ("HF_HUB_CACHE", "TORCH_HOME")}
    return {name: path for name, path in places.items() if path.is_dir() and path.resolve() == path}


def _fill(cache: Path, sources: dict[str, Path]) -> None:
    cache.mkdir()
    unfinished = shutil.ignore_patterns("*.incomplete")  # A hub would go on writing to these.
    for folder, source in sources.items():
        with contextlib.suppress(OSError):
            shutil.copytree(
                source.resolve(), cache / folder, symlinks=True, ignore=unfinished, copy_function=_link_or_copy
            )


def _link_or_copy(source: str, target: str) -> None:
    if Path(source).stat().st_size < _COPIED_BELOW_BYTES:
        shutil.copyfile(source, target)
    else:
        Path(target).symlink_to(source)
