"""How a function is meant to be called, told by its numbers. Its plans go in, and a Reading comes out."""
