"""The call route: call a function of a known signature on random networks, and compare it with the standard cost."""
