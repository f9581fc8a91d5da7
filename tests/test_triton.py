"""What can be said about the Triton kernels without a GPU, beyond running them interpreted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")

COMPILE = """
import triton
from triton.backends.compiler import GPUTarget
from crowdtool.ops.projection.cuda import project_kernel
from crowdtool.ops.splat.cuda import TILE, splat_kernel
from crowdtool.ops.transport.cuda import softmin_kernel

def build(kernel, kinds, *constants):
    names, kinds = kernel.arg_names, kinds.split()
    signature = dict(zip(names, kinds + ["constexpr"] * len(constants), strict=True))
    source = triton.compiler.ASTSource(kernel, signature, dict(zip(names[len(kinds) :], constants)))
    assert "sm_90" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"]

for gather, grid, real in (False, 64, 32), (True, 32, 32), (False, 64, 64):
    build(splat_kernel, f"*fp{grid} " + f"*fp{real} " * 3 + "*i64 " * 2 + "i32 " * 3, gather, TILE)
kinds = "*fp32 *u8 *fp32 *fp32 *fp32 *u1 *fp32 *fp32 " + "i32 " * 5
for mode in (True, False), (False, True), (False, False):
    for direction in (False, False), (True, False), (True, True):
        build(project_kernel, kinds, *mode, *direction, 16, 64)
for block in (64, 64), (1, 2048):
    build(softmin_kernel, "*fp64 *fp32 *fp32 *fp32 fp32 fp32 fp32 fp32 i32 i32", *block)
"""


def test_kernels_compile_for_sm_90():
    subprocess.run(
        [sys.executable, "-c", COMPILE], check=True, env=os.environ | {"TRITON_INTERPRET": "0"}
    )


@pytest.mark.slow
def test_the_gpu_check_passes_its_dry_run():
    script = Path(__file__).parents[1] / "benchmarks" / "gpu_check.py"
    subprocess.run([sys.executable, script, "--dry-run"], check=True)
