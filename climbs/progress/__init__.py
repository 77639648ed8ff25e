"""How a climb is doing: its status, its warnings, its timeline and its reports. Nothing here writes."""
