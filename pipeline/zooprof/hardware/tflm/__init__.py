"""What TensorFlow Lite Micro can run."""

from zooprof.hardware.tflm.support import accepts

__all__ = ["accepts"]
