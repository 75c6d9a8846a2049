"""The process that runs someone's code, its limits, and the wire to it. It imports no oracle."""
