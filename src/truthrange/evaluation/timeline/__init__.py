"""A scene over time: its event log as a picture."""
