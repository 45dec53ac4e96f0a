"""For some bugs, a public thread that describes the same mechanism in other code."""

GITHUB = "https://github.com"
SOURCES: dict[str, str] = {
    "ascend_quant_v2.truncates": f"{GITHUB}/sgl-project/sglang-jax/pull/1598",
    "cast.subnormals_halved": f"{GITHUB}/tenstorrent/tt-metal/issues/51971",
    "cast.ties_away": f"{GITHUB}/tenstorrent/tt-metal/issues/17018",
    "dequant_swiglu_quant.first_count_wrong": f"{GITHUB}/vllm-project/vllm-ascend/pull/5025",
    "dynamic_mx_quant.not_saturating": f"{GITHUB}/NVIDIA/Model-Optimizer/pull/1397",
    "dynamic_mx_quant.scale_rounds_down": f"{GITHUB}/ROCm/aiter/pull/3212",
    "dynamic_quant.amax_even_only": f"{GITHUB}/sgl-project/sglang/pull/8290",
    "dynamic_quant.dense_row_stride": f"{GITHUB}/vllm-project/vllm-xpu-kernels/pull/397",
    "dynamic_quant.multiplier_overflow": f"{GITHUB}/pytorch/ao/issues/1766",
    "dynamic_quant.unmasked_tail": f"{GITHUB}/vllm-project/vllm/pull/41115",
    "grouped_matmul.float16_accumulator": f"{GITHUB}/NVIDIA/cutlass/issues/1188",
    "grouped_matmul.shared_tiles_lose_bias": f"{GITHUB}/ROCm/tritonBLAS/pull/67",
    "mm_reduce_scatter.row_scales_not_sliced": f"{GITHUB}/pytorch/pytorch/issues/136866",
    "quant_all_reduce.stale_peer_data": f"{GITHUB}/ROCm/aiter/pull/4812",
    "quant_matmul.k_tail_dropped": f"{GITHUB}/tile-ai/tilelang/pull/2324",
    "quant_matmul.last_block_unscaled": f"{GITHUB}/pytorch/FBGEMM/issues/6159",
    "quant_matmul.pair_saturation": f"{GITHUB}/uxlfoundation/oneDNN/issues/476",
    "quant_matmul.scale_batch_stride": f"{GITHUB}/NVIDIA/cudnn-frontend/pull/223",
    "quant_matmul.scale_stride_floored": f"{GITHUB}/NVIDIA/cutlass/pull/2155",
    "quant_matmul.split_scales_restart": f"{GITHUB}/NVIDIA/cutlass/pull/3615",
    "quant_reduce_scatter.input_reused_early": f"{GITHUB}/ROCm/aiter/pull/4082",
    "quantize.negative_magnitude": f"{GITHUB}/tenstorrent/tt-metal/pull/56327",
    "swiglu_group_quant.clamp_dropped": f"{GITHUB}/sgl-project/sglang/pull/31935",
    "swiglu_group_quant.no_amax_floor": f"{GITHUB}/huggingface/kernels-community/issues/681",
}
