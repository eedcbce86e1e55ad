"""Reduction operations."""

from warpwright._lazy import lazy_names

__getattr__ = lazy_names(__name__, {})
