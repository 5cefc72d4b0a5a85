"""The event log as a picture."""
