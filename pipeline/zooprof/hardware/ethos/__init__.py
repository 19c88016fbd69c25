"""Arm's Ethos-U55 with 256 MACs: which operators it takes, and what they cost on it."""

from zooprof.hardware.ethos.cost import EthosConfig, cycles
from zooprof.hardware.ethos.placement import accepts

__all__ = ["EthosConfig", "accepts", "cycles"]
