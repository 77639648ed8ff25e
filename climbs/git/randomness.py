"""Whether a project draws random numbers at all. If it does not, its seeds are nothing to warn about."""

from functools import lru_cache
from pathlib import Path

from autolab.climbs.git.repository import Repository

_SIGNS = (
    r"rand|rng|shuffl|mt19937|mersenne|xoshiro|torch|tensorflow|keras|jax|sklearn|lightning|transformers|xgboost"
    r"|lightgbm|catboost|_seed *\(|\.seed *\(|seed_everything"
)
_CONFIGS = (".yaml", ".yml", ".json", ".jsonc", ".toml", ".ini", ".cfg", ".gin", ".sh")


@lru_cache(256)
def uses_randomness(repository: Path, tree: str) -> bool:
    """It errs towards yes. A seed in a config file or a script counts, since an installed library may read it."""
    git = Repository(repository)
    in_code = (
        path for path in git.files_containing(tree, _SIGNS) if not path.lower().endswith((".md", ".txt", ".rst"))
    )
    return any(in_code) or any(path.endswith(_CONFIGS) for path in git.files_containing(tree, "seed"))
