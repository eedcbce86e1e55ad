"""Expressions as pymbolic objects: our own nodes, mappers that know them, and conversions."""

from warpwright.symbolic.affine import *
from warpwright.symbolic.mappers import *
from warpwright.symbolic.nodes import *
from warpwright.symbolic.rules import *
