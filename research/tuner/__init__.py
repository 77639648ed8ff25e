"""The search over the settings that `--tune` names."""
