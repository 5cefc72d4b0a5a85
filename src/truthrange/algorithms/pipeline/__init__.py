"""The whole chain, from scans to the sites of a hidden group."""
