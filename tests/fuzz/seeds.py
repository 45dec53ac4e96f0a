"""Writes a few valid inputs for each fuzz target: seeds.py FOLDER."""

import json
import struct
import sys
from pathlib import Path


def npy(descr, shape, size, version=1, order="False"):
    header = f"{{'descr': {descr!r}, 'fortran_order': {order}, 'shape': {shape}, }}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(size)


def safetensors(entries, size):
    header = json.dumps(entries).encode()
    return struct.pack("<Q", len(header)) + header + bytes(size)


def entry(dtype, shape, start, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


def case(op, attrs, inputs, **rest):
    tensors = {
        name: {"dtype": dtype, "shape": shape, "file": name + ".bin"}
        for name, (dtype, shape) in inputs.items()
    }
    return json.dumps({"format": 1, "op": op, "attrs": attrs, "inputs": tensors, **rest})


def atk_input(name, shape, ranges):
    kind, dtype = ("tensor", "bf16") if shape else ("attr", "float32")
    return {"name": name, "type": kind, "dtype": dtype, "shape": shape, "range_values": ranges}


ATK_INPUTS = [
    atk_input("x", [2, 4, 8], [-1, 1]),
    atk_input("kroneckerP1", [4, 4], ["-inf", "inf"]),
    atk_input("kroneckerP2", [8, 8], [0, 3]),
    atk_input("clipRatio", None, [0.5, 1]),
]

SEEDS = {
    "npy": [
        npy("<f2", (2, 3), 12),
        npy(">f4", (2, 2), 16, version=2, order="True"),
        npy("|V1", (5,), 5, version=3),
        npy("<i8", (), 8),
        npy("<u2", (2, 3), 12),
        npy("<i4", (), 4),
    ],
    "safetensors": [
        safetensors({"x": entry("BF16", [2, 2], 0, 8)}, 8),
        safetensors({"x": entry("F4", [4], 0, 2), "y": entry("F8_E8M0", [1], 2, 3)}, 3),
        safetensors({"__metadata__": {"x": "int4:2x2"}, "x": entry("U8", [2, 1], 0, 2)}, 2),
    ],
    "case": [
        case("cast", {"dst_type": 34, "saturate": True}, {"x": ("float32", [])}, tiling_key=None),
        case(
            "ascend_quant_v2",
            {"round_mode": "floor", "axis": -1},
            {"x": ("float16", [4, 8]), "scale": ("float16", [8])},
            soc="ascend950",
            about="text",
            outputs={"y": {"dtype": "int8", "shape": [4, 8], "layout": "ND", "file": "y.npy"}},
        ),
        case("swiglu_group_quant", {"clamp_limit": 7.5}, {"x": ("bfloat16", [2, 256])}),
        case("all_gather_matmul", {}, dict.fromkeys("ab", ("float16", [2, 2])), ranks=2),
    ],
    "arguments": [
        "cast x=float32:[3,4]:x.bin dst_type=hifloat8 round_mode=hybrid --isa scalar --threads=2",
        "ascend_quant_v2 x=float32:1x16x64:nz scale=float32:1 dst_type=int4 --key 3 --json",
        "quant_all_reduce x=int8:2x128 scales=float32:2x1 --ranks 3 --no-hardware-limits",
        "quant_matmul x1=int8:2x8 x2=int8:8x8:nz scale=uint64:1 dtype=int8 group_size=4295032864",
        "swiglu_group_quant x=float16:2x256 clamp_limit=1e1 --soc ascend950 uniform:-1:1",
    ],
    "element": ["\0y[3, 17]", "\3y[-1,0,2]", "\5scale[0]"],
    "literal": [
        "((2, 256), None, [1e-08, -inf, float('nan')], ())",
        "{'dst_type': 36, \"mode\": 'a\\'b', 'on': True, 'type': torch.int8}",
    ],
    "list": [
        "M,K,N,Transpose A,Transpose B\r\n8,16,4,0,1\r\n",
        "\ufefftitle\n\nm;k;n\n8;16;4\n;;\n",
        "testcase_name,op_name,input_shapes,input_dtypes,input_formats,output_shapes,"
        "output_dtypes,attributes,input_data_ranges,is_enabled,soc_series\n"
        'a,ascend_quant_v2,"((4,8),(8,),None)","(\'float16\',)","(\'ND\',)","((4,8),)",'
        '"(\'int8\',)","{\'axis\': -1}","((-2,2,0),)",True,"(\'Ascend950\',)"\n',
        "testcase_name,api_name,tensor_view_shapes,tensor_dtypes,attributes,output_tensor_indexes\n"
        'b,aclnnSwigluGroupQuant,"((2,256),None,None,None,(2,128),(2,1))",'
        "\"('fp16','fp32','int64','fp32','float8_e4m3fn','fp32')\",{'dstType': 36},\"(4,5)\"\n",
        "testcase_name,op_name,input_shapes,input_dtypes,output_dtypes,attributes\n"
        'c,grouped_matmul,"(((2,8),),((1,8,8),),((0,),),None,None,None,None,(1,))",'
        "\"('int8','int8','int32','int8','int8','int8','int8','int64')\",'int32',"
        "\"{'split_item': 2, 'group_type': 0, 'dtype': 0}\"\n",
        json.dumps([{"id": 0, "name": "aclnnFlatQuant", "inputs": ATK_INPUTS}]),
    ],
    "call": [
        bytes([op, 0, seed]) + struct.pack("<BBHi", seed, 0, 0, 1)
        for op in range(20)
        for seed in range(3)
    ],
}

if __name__ == "__main__":
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (folder / str(index)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
