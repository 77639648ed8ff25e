"""The Python environment of a run: the commit's code, over what its prep installed, over what `serve` was started in.

    slot-N/venv        one slot's virtual environment, which is first on a run's PATH
    layers/KEY/venv    what prep installed for one set of dependencies, shared by the slots
    the base           the environment that `serve` was started in, which is only ever read

Each of them sees the packages of those below it. `hook/` is loaded by every Python that a run starts.
"""
