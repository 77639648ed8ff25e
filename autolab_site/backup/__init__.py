"""Copying an installation into one file, and making an installation from that file.

The file is a zip. It holds `manifest.json`, `secret_key`, `rows/TABLE.jsonl` and the folders that hold files.
"""
