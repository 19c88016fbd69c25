"""How much RAM a model needs."""

from zooprof.hardware.memory.plan import MemoryParts, MemoryPlan, explain_memory, plan_memory

__all__ = ["MemoryParts", "MemoryPlan", "explain_memory", "plan_memory"]
