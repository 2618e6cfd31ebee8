"""The graph store in NebulaGraph."""
