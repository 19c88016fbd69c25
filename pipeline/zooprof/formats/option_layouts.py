"""The fields of each options table in slot order, by its number in the schema's union.

Tables without fields are left out. A field is `name:type` or `name:type=default`, with NumPy's type codes.
"""

from typing import NamedTuple


class Field(NamedTuple):
    name: str
    dtype: str
    is_vector: bool
    is_text: bool
    default: int


class OptionsTable(NamedTuple):
    name: str
    spec: str

    def fields(self) -> list[Field]:
        fields = []
        for item in self.spec.split():
            name, _, rest = item.partition(":")
            kind, _, default = rest.partition("=")
            dtype = "u1" if kind == "str" else kind.strip("[]")
            fields.append(Field(name, f"<{dtype}", dtype != kind, kind == "str", int(default or 0)))
        return fields


BUILTIN_OPTIONS = {
    1: OptionsTable(
        "Conv2D",
        "padding:i1 stride_w:i4 stride_h:i4 fused_activation_function:i1 dilation_w_factor:i4=1 "
        "dilation_h_factor:i4=1 quantized_bias_type:i1",
    ),
    2: OptionsTable(
        "DepthwiseConv2D",
        "padding:i1 stride_w:i4 stride_h:i4 depth_multiplier:i4 fused_activation_function:i1 "
        "dilation_w_factor:i4=1 dilation_h_factor:i4=1",
    ),
    3: OptionsTable(
        "ConcatEmbeddings",
        "num_channels:i4 num_columns_per_channel:[i4] embedding_dim_per_channel:[i4]",
    ),
    4: OptionsTable("LSHProjection", "type:i1"),
    5: OptionsTable(
        "Pool2D",
        "padding:i1 stride_w:i4 stride_h:i4 filter_width:i4 filter_height:i4 fused_activation_function:i1",
    ),
    6: OptionsTable("SVDF", "rank:i4 fused_activation_function:i1 asymmetric_quantize_inputs:u1"),
    7: OptionsTable("RNN", "fused_activation_function:i1 asymmetric_quantize_inputs:u1"),
    8: OptionsTable(
        "FullyConnected",
        "fused_activation_function:i1 weights_format:i1 keep_num_dims:u1 asymmetric_quantize_inputs:u1 "
        "quantized_bias_type:i1",
    ),
    9: OptionsTable("Softmax", "beta:f4"),
    10: OptionsTable("Concatenation", "axis:i4 fused_activation_function:i1"),
    11: OptionsTable("Add", "fused_activation_function:i1 pot_scale_int16:u1=1"),
    12: OptionsTable("L2Norm", "fused_activation_function:i1"),
    13: OptionsTable("LocalResponseNormalization", "radius:i4 bias:f4 alpha:f4 beta:f4"),
    14: OptionsTable(
        "LSTM",
        "fused_activation_function:i1 cell_clip:f4 proj_clip:f4 kernel_type:i1 asymmetric_quantize_inputs:u1",
    ),
    15: OptionsTable("ResizeBilinear", "new_height:i4 new_width:i4 align_corners:u1 half_pixel_centers:u1"),
    16: OptionsTable("Call", "subgraph:u4"),
    17: OptionsTable("Reshape", "new_shape:[i4]"),
    18: OptionsTable("SkipGram", "ngram_size:i4 max_skip_size:i4 include_all_ngrams:u1"),
    19: OptionsTable("SpaceToDepth", "block_size:i4"),
    20: OptionsTable("EmbeddingLookupSparse", "combiner:i1"),
    21: OptionsTable("Mul", "fused_activation_function:i1"),
    23: OptionsTable("Gather", "axis:i4 batch_dims:i4"),
    27: OptionsTable("Reducer", "keep_dims:u1"),
    28: OptionsTable("Sub", "fused_activation_function:i1 pot_scale_int16:u1=1"),
    29: OptionsTable("Div", "fused_activation_function:i1"),
    30: OptionsTable("Squeeze", "squeeze_dims:[i4]"),
    31: OptionsTable(
        "SequenceRNN", "time_major:u1 fused_activation_function:i1 asymmetric_quantize_inputs:u1"
    ),
    32: OptionsTable(
        "StridedSlice",
        "begin_mask:i4 end_mask:i4 ellipsis_mask:i4 new_axis_mask:i4 shrink_axis_mask:i4 offset:u1",
    ),
    35: OptionsTable("Split", "num_splits:i4"),
    37: OptionsTable("Cast", "in_data_type:i1 out_data_type:i1"),
    40: OptionsTable("ArgMax", "output_type:i1"),
    49: OptionsTable(
        "TransposeConv",
        "padding:i1 stride_w:i4 stride_h:i4 fused_activation_function:i1 quantized_bias_type:i1",
    ),
    50: OptionsTable("SparseToDense", "validate_indices:u1"),
    55: OptionsTable("Shape", "out_type:i1"),
    57: OptionsTable("ArgMin", "output_type:i1"),
    58: OptionsTable("FakeQuant", "min:f4 max:f4 num_bits:i4 narrow_range:u1"),
    59: OptionsTable("Pack", "values_count:i4 axis:i4"),
    61: OptionsTable("OneHot", "axis:i4"),
    64: OptionsTable("Unpack", "num:i4 axis:i4"),
    69: OptionsTable(
        "BidirectionalSequenceLSTM",
        "fused_activation_function:i1 cell_clip:f4 proj_clip:f4 merge_outputs:u1 time_major:u1=1 "
        "asymmetric_quantize_inputs:u1",
    ),
    70: OptionsTable(
        "BidirectionalSequenceRNN",
        "time_major:u1 fused_activation_function:i1 merge_outputs:u1 asymmetric_quantize_inputs:u1",
    ),
    71: OptionsTable(
        "UnidirectionalSequenceLSTM",
        "fused_activation_function:i1 cell_clip:f4 proj_clip:f4 time_major:u1 "
        "asymmetric_quantize_inputs:u1 diagonal_recurrent_tensors:u1",
    ),
    74: OptionsTable("ResizeNearestNeighbor", "align_corners:u1 half_pixel_centers:u1"),
    75: OptionsTable("LeakyRelu", "alpha:f4"),
    77: OptionsTable("MirrorPad", "mode:i1"),
    79: OptionsTable("SplitV", "num_splits:i4"),
    80: OptionsTable("Unique", "idx_out_type:i1=2"),
    87: OptionsTable("ReverseSequence", "seq_dim:i4 batch_dim:i4"),
    92: OptionsTable("If", "then_subgraph_index:i4 else_subgraph_index:i4"),
    93: OptionsTable("While", "cond_subgraph_index:i4 body_subgraph_index:i4"),
    94: OptionsTable("DepthToSpace", "block_size:i4"),
    101: OptionsTable("BatchMatMul", "adj_x:u1 adj_y:u1 asymmetric_quantize_inputs:u1"),
    102: OptionsTable("Cumsum", "exclusive:u1 reverse:u1"),
    103: OptionsTable("CallOnce", "init_subgraph_index:i4"),
    106: OptionsTable(
        "Conv3D",
        "padding:i1 stride_d:i4 stride_w:i4 stride_h:i4 fused_activation_function:i1 "
        "dilation_d_factor:i4=1 dilation_w_factor:i4=1 dilation_h_factor:i4=1",
    ),
    107: OptionsTable("Hashtable", "table_id:i4 key_dtype:i1 value_dtype:i1"),
    111: OptionsTable("VarHandle", "container:str shared_name:str"),
    114: OptionsTable("Random", "seed:i8 seed2:i8"),
    115: OptionsTable("Bucketize", "boundaries:[f4]"),
    116: OptionsTable("Gelu", "approximate:u1"),
    # Circle's own, numbered down from 255.
    248: OptionsTable("RunModel", "location:str signature:str"),
    249: OptionsTable("RoPE", "mode:i4"),
    250: OptionsTable("RmsNorm", "epsilon:f4"),
    251: OptionsTable("GRU", "fused_activation_function:i1 return_sequences:u1 time_major:u1"),
    252: OptionsTable("BCQGather", "input_hidden_size:i4 axis:i4"),
    253: OptionsTable("BCQFullyConnected", "weights_hidden_size:i4 fused_activation_function:i1"),
    254: OptionsTable("InstanceNorm", "epsilon:f4 fused_activation_function:i1"),
}

BUILTIN_OPTIONS_2 = {
    1: OptionsTable("StablehloConcatenate", "dimension:i8"),
    2: OptionsTable("StablehloBroadcastInDim", "broadcast_dimensions:[i8]"),
    3: OptionsTable("StablehloSlice", "start_indices:[i8] limit_indices:[i8] strides:[i8]"),
    4: OptionsTable(
        "StablehloConvolution",
        "window_strides:[i8] padding:[i8] lhs_dilation:[i8] rhs_dilation:[i8] window_reversal:[u1] "
        "input_batch_dimension:i8 input_feature_dimension:i8 input_spatial_dimensions:[i8] "
        "kernel_input_feature_dimension:i8 kernel_output_feature_dimension:i8 "
        "kernel_spatial_dimensions:[i8] output_batch_dimension:i8 output_feature_dimension:i8 "
        "output_spatial_dimensions:[i8] feature_group_count:i8 batch_group_count:i8 precision_config:[u4]",
    ),
    5: OptionsTable(
        "StablehloCustomCall",
        "call_target_name:str has_side_effect:u1 backend_config:str api_version:i4 "
        "called_computations:[i4] custom_attributes:[u1]",
    ),
    6: OptionsTable("StablehloReduce", "dimensions:[i8] body_subgraph_index:i4"),
    7: OptionsTable(
        "StablehloScatter",
        "indices_are_sorted:u1 update_window_dims:[i8] inserted_window_dims:[i8] "
        "scatter_dims_to_operand_dims:[i8] index_vector_dim:i8 unique_indices:u1 "
        "update_computation_subgraph_index:i4",
    ),
    8: OptionsTable("StablehloCompare", "comparison_direction:u4 compare_type:u4"),
    9: OptionsTable("StablehloDynamicSlice", "slice_sizes:[i8]"),
    10: OptionsTable("StablehloPad", "edge_padding_low:[i8] edge_padding_high:[i8] interior_padding:[i8]"),
    11: OptionsTable("StablehloIota", "iota_dimension:i8"),
    12: OptionsTable(
        "StablehloDotGeneral",
        "lhs_batching_dimensions:[i8] rhs_batching_dimensions:[i8] lhs_contracting_dimensions:[i8] "
        "rhs_contracting_dimensions:[i8] precision_config:[u4]",
    ),
    13: OptionsTable(
        "StablehloReduceWindow",
        "window_dimensions:[i8] window_strides:[i8] base_dilations:[i8] window_dilations:[i8] "
        "padding:[i8] body_subgraph_index:i4",
    ),
    14: OptionsTable("StablehloSort", "dimension:i8 is_stable:u1 comparator_subgraph_index:i4"),
    15: OptionsTable("StablehloWhile", "cond_subgraph_index:i4 body_subgraph_index:i4"),
    16: OptionsTable(
        "StablehloGather",
        "offset_dims:[i8] collapsed_slice_dims:[i8] start_index_map:[i8] index_vector_dim:i8 "
        "slice_sizes:[i8] indices_are_sorted:u1",
    ),
    17: OptionsTable("StablehloTranspose", "permutation:[i8]"),
    19: OptionsTable("StablehloRngBitGenerator", "algorithm:i1"),
    20: OptionsTable("ReduceWindow", "reduce_function:i4"),
    21: OptionsTable(
        "StableHLOComposite",
        "name:str decomposition_subgraph_index:i4 composite_attributes:[u1] "
        "composite_attributes_format:i1 version:i4",
    ),
    23: OptionsTable("StablehloCase", "branch_subgraph_indices:[i4]"),
}
