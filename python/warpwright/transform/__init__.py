"""Transformations. Each takes a kernel or a translation unit, and returns a changed copy."""

from warpwright._lazy import lazy_names

__getattr__ = lazy_names(__name__, {})
