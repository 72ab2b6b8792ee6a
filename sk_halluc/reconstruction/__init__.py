"""The step that solves for the image. It knows nothing about faces."""

from ._map import MAPSuperResolver

__all__ = ["MAPSuperResolver"]
