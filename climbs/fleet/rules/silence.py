"""How long a node may be silent before its run is given to another."""

SHARE_OF_WORK = 0.1
LONGEST_LEASES = 15


def patience_s(ran_s: float, lease_s: float, *, has_replacement: bool) -> float:
    """Half a lease if another node could take the run, and longer the more work that would throw away."""
    least_s = lease_s / 2 if has_replacement else lease_s
    return min(max(least_s, SHARE_OF_WORK * ran_s), LONGEST_LEASES * lease_s)
