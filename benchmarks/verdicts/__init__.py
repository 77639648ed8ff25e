"""The verdict rule beside keep-if-better, in simulated climbs whose true gains are known."""
