"""A file, a notebook or an Octave function, as code with its places."""
