"""Run the user's code and write its arithmetic on a tape. Nothing here knows a derivative, or imports the oracle."""
