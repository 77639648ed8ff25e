"""The node's copy of the hook. Runs load it from there, so that upgrading AutoLab changes no run under way."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

from autolab.common.digests import digest

_SITECUSTOMIZE = "import _autolab_hook\n\n_autolab_hook.start()\n_autolab_hook.run_other_sitecustomize()\n"


@cache
def _files() -> dict[str, str]:
    sources = Path(__file__).with_name("hook").glob("*.py")
    return {f"_autolab_hook/{path.name}": path.read_text() for path in sources} | {"sitecustomize.py": _SITECUSTOMIZE}


@cache
def _version() -> str:
    return digest(_files())[:12]


def under(root: Path) -> Path:
    folder = root / "hooks" / _version()
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        (draft / "_autolab_hook").mkdir()
        for name, text in _files().items():
            (draft / name).write_text(text)
        try:
            draft.rename(folder)
        except OSError:  # Another slot was first.
            shutil.rmtree(draft)
    return folder
