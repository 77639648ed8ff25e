"""One reader per format. Each takes text and lists its settings, in the order they are written."""
