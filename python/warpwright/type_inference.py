"""Inferring types."""

from warpwright._core import infer_unknown_types as infer_unknown_types
