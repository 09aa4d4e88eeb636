"""The shortest check on a kernel: its verifier accepts every program, and every hook attaches."""

import os

from agentscope.record.bpf.collector import bpf
from agentscope.record.bpf.collector.image import get_image
from agentscope.record.bpf.collector.kernel import Kernel

kernel = Kernel(get_image([os.environ["AGENTSCOPE_BCC_PYTHON"]]), 1 << 16)
for name in ("on_tls_entry", "on_tls_return"):
    kernel.load(name, bpf.PROG_TYPE_UPROBE)
kernel.attach_hooks()
print("every program loads")
