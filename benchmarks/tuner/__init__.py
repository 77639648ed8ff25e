"""The tuner beside other searches. `python -m benchmarks.tuner --help` says how to run it."""
