"""Matchers that tell people apart by clothing and build."""
