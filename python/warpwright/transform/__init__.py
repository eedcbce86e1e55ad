"""Transformations. Each takes a kernel or a translation unit, and returns a changed copy."""
