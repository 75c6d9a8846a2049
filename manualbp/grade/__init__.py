"""Check a whole class: `manualbp grade`."""
