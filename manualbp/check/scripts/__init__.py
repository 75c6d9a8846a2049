"""Code with no script gets one: a guess at how it is trained, which is then watched. A bad guess only fails to run."""
