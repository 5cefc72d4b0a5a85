"""Gestures, as a depth camera's skeleton tracker reports them."""
