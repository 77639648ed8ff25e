"""The durable task queue, whose tasks are called steps, and the notifications that are sent through it."""
