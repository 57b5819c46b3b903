"""What the tests of the fused kernels share.

Triton chooses between its interpreter and its compiler when it is imported. So the cases on the CPU
exist only with TRITON_INTERPRET=1, and `test_kernels.py` runs them in a process of their own.
"""

import os
import re
import subprocess
import tempfile
from unittest import mock

import pytest

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
SHARED_BYTES = {80: 163 << 10, 86: 99 << 10, 89: 99 << 10, 90: 227 << 10}  # the most that a block may have

devices = pytest.mark.parametrize(
    "device", ["cpu" if INTERPRETED else pytest.param("cuda", marks=pytest.mark.cuda)]
)
architectures = pytest.mark.parametrize("architecture", [] if INTERPRETED else SHARED_BYTES)


def both_forms(call, kernel):
    """The results of `call` with and without fusion, once it is seen that only the first runs `kernel`."""
    results = []
    for switch in "10":
        with (
            mock.patch.dict(os.environ, TORCHSE_FUSED=switch),
            mock.patch.object(kernel, "run", wraps=kernel.run) as run,
        ):
            results.append(call())
        assert run.called == (switch == "1")
    return results


def resources(kernel, architecture, integers, options):
    """The bytes of shared memory, and of registers spilled to the stack, that the compiled kernel takes."""
    import triton
    from triton.backends.compiler import GPUTarget

    constants = {name: value for name, value in options.items() if name.isupper()}
    signature = dict.fromkeys(kernel.arg_names, "fp32")
    signature |= {name: "*fp32" for name in signature if name.endswith("_ptr")}
    signature |= dict.fromkeys(integers, "i32") | dict.fromkeys(constants, "constexpr")
    pointers = [index for index, name in enumerate(kernel.arg_names) if name.endswith("_ptr")]
    aligned = {(index,): [["tt.divisibility", 16]] for index in pointers}  # as Triton finds torch's tensors
    compiled = triton.compile(
        triton.compiler.ASTSource(kernel, signature, constants, aligned),
        GPUTarget("cuda", architecture, 32),
        {name: value for name, value in options.items() if name not in constants},
    )
    assert f".target sm_{architecture}" in compiled.asm["ptx"]
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        usage = subprocess.check_output(
            [triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True
        )
    return compiled.metadata.shared, int(re.search(r"STACK:(\d+)", usage)[1])


def assert_compiles(kernel, architecture, integers, options):
    shared, spilled = resources(kernel, architecture, integers, options)
    assert shared <= SHARED_BYTES[architecture]
    assert spilled == 0
