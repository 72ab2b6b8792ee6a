from ._canonical import align_faces

__all__ = ["align_faces"]
