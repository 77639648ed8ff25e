"""What drives a climb: starting and stopping it, the advance step, the sweep and the worker."""
