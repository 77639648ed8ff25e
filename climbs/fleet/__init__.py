"""The machines and what they run: nodes, pools, runs, leases, dispatch and secrets."""
