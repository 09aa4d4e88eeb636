"""Compiles C with BCC: the text on stdin, the flags as arguments, and maps and bytecode as JSON on stdout.

This is the only importer of `bcc`. It runs as a script on whichever Python has it, which may be older than
ours, and its exit gives back the 200 MB that LLVM takes.
"""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any

NO_BCC = 3


def main() -> int:
    try:
        from bcc import BPF
        from bcc.libbcc import lib
    except (ImportError, OSError):
        return NO_BCC

    source = sys.stdin.buffer.read()
    module = BPF(text=source, cflags=sys.argv[1:])
    handle = module.module
    programs = [lib.bpf_function_name(handle, index) for index in range(lib.bpf_num_functions(handle))]
    json.dump(
        {
            "programs": {name.decode(): module.dump_func(name).hex() for name in programs},
            "maps": _describe_maps(lib, handle),
        },
        sys.stdout,
    )
    return 0


def _describe_maps(lib: Any, handle: int) -> dict[str, dict[str, int]]:
    def ask(function: str, index: int, returns: Any = ctypes.c_int) -> Any:
        call = getattr(lib, function)
        call.restype, call.argtypes = returns, [ctypes.c_void_p, ctypes.c_size_t]
        return call(handle, index)

    lib.bpf_num_tables.argtypes = [ctypes.c_void_p]
    return {
        ask("bpf_table_name", index, ctypes.c_char_p).decode(): {
            "placeholder": ask("bpf_table_fd_id", index),
            "type": ask("bpf_table_type_id", index),
            "key_size": ask("bpf_table_key_size_id", index),
            "value_size": ask("bpf_table_leaf_size_id", index),
            "entries": ask("bpf_table_max_entries_id", index),
            "flags": ask("bpf_table_flags_id", index),
        }
        for index in range(lib.bpf_num_tables(handle))
    }


if __name__ == "__main__":
    sys.exit(main())
