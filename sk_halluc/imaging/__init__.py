"""Frames, cameras, pyramids and the least-squares solver, as plain array code."""
