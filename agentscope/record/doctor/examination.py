__all__ = ["examine"]
