"""The verdict rule: a pure function from recorded runs to what should happen next."""
