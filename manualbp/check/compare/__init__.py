"""Watch a program train, and hold its step to JAX's gradient of its own forward pass.

`record/` runs beside the user's code and writes a tape. The rest reads that tape: see docs/architecture.md.
"""
