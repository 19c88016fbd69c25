"""Common custom operators."""

import struct

from zooprof.counting.shapes.functions.windows import window_positions
from zooprof.counting.shapes.node import Node, Shape, UnknownError, require
from zooprof.counting.shapes.registry import shape_of

_MAX_OPTION_BYTES = 4096
# MediaPipe stores the runtime's C structs, whose padding is numbered differently from the schema's.
_SAME, _VALID = 1, 2


def _option_bytes(node: Node) -> bytes:
    options = node.graph.operators.custom_options[node.row]
    require(len(options) <= _MAX_OPTION_BYTES, "its options are too long")
    return options.tobytes()


def _struct_fields(node: Node, count: int) -> tuple[int, ...]:
    """Padding, then strides and window sizes with width before height."""
    options = _option_bytes(node)
    if len(options) < 4 * count:
        raise UnknownError(f"{node.name} has no options")
    fields = struct.unpack_from(f"<{count}i", options)
    require(min(fields[1:]) > 0, "a stride or window is not positive")
    return fields


@shape_of("CUSTOM(TFLite_Detection_PostProcess)")
def detection_postprocess(node: Node) -> list[Shape]:
    from flatbuffers import flexbuffers

    encoded = _option_bytes(node)
    try:
        options = flexbuffers.GetRoot(encoded).AsMap
        boxes = options["max_detections"].AsInt * options["max_classes_per_detection"].AsInt
    except Exception as error:  # The decoder checks nothing, so damage can raise any type.
        raise UnknownError(f"{node.name} has options that cannot be read") from error
    return [(1, boxes, 4), (1, boxes), (1, boxes), (1,)]


@shape_of("CUSTOM(MaxPoolingWithArgmax2D)")
def pool_with_argmax(node: Node) -> list[Shape]:
    batch, height, width, channels = node.shape(0, 4)
    padding, stride_w, stride_h, window_w, window_h = _struct_fields(node, 5)
    rows = window_positions(height, window_h, stride_h, 1, padding == _VALID)
    columns = window_positions(width, window_w, stride_w, 1, padding == _VALID)
    return [(batch, rows, columns, channels)] * 2


@shape_of("CUSTOM(MaxUnpooling2D)")
def unpool(node: Node) -> Shape:
    batch, height, width, channels = node.shape(0, 4)
    *_, window_w, window_h = _struct_fields(node, 5)
    return batch, height * window_h, width * window_w, channels


@shape_of("CUSTOM(Convolution2DTransposeBias)")
def transposed_convolution(node: Node) -> Shape:
    batch, height, width, channels = node.shape(0, 4)
    filters, window_h, window_w, depth = node.shape(1, 4, "filter")
    require(depth == channels, f"filter has {depth} input channels, input has {channels}")
    padding, stride_w, stride_h = _struct_fields(node, 3)

    def spread(size: int, window: int, stride: int) -> int:
        cropped = max(window - (size - 1) % stride - 1, 0) if padding == _SAME else 0
        return stride * (size - 1) + window - cropped

    return batch, spread(height, window_h, stride_h), spread(width, window_w, stride_w), filters
