"""Whether stored output shapes are those that stored inputs give, for all operators of a name at once.

A doubt only costs time, as propagation has the last word; a wrong yes would cost a number.
"""

from zooprof.counting.shapes.checks import arithmetic, layout
from zooprof.counting.shapes.checks.terms import CHECKS

__all__ = ["CHECKS", "arithmetic", "layout"]
