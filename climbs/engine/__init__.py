"""What moves a climb on: starting and stopping it, the advance step, the sweep and the worker."""
