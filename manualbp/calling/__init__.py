"""Load someone's code, and call it. For a file, all of this runs in the child process, which never sees an answer."""


class Unusable(Exception):
    """The code cannot be checked. The message gives the reason and the next step."""
