"""Control flow"""

from zooprof.counting.registry import Counts, rule
from zooprof.views import Operator


@rule(
    "IF", "STABLEHLO_CASE", outputs=(), formula="0, and the branch that the graph fixes, else the costliest."
)
@rule("WHILE", "STABLEHLO_WHILE", outputs=(), formula="0; t trips run the body t times, the test t + 1.")
@rule("CALL", "STABLEHLO_COMPOSITE", inputs=(), outputs=(), formula="0, and its subgraph once.")
@rule("CALL_ONCE", inputs=(), outputs=(), formula="0. Its subgraph is no part of an inference.")
def calls_subgraphs(op: Operator) -> Counts:
    return Counts()
