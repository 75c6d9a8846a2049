"""The mistakes that people make, one record each. Someone's numbers go in, and the mistakes that give them come out."""
