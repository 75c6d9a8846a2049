"""Compare code with JAX on random networks. A Reading goes in, and a Report comes out."""
