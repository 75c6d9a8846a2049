"""The watch route: record a program as it trains, and hold its step to the gradient of its own loss."""
