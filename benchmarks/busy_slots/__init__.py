"""How busy the slots stay while a model is as slow as the runs."""
