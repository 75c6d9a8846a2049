"""Ask the oracle about one operation of a recorded program. Importing this starts JAX."""

from manualbp_reference.tape import NotInJax, entrywise, loss_slope, pull_back, value

__all__ = ["NotInJax", "entrywise", "loss_slope", "pull_back", "value"]
