"""The `wide-area` tracker, whose time is linear in the detections."""
