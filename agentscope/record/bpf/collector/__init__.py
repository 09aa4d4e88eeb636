"""The only privileged code: it loads the BPF programs and passes on what they report.

It runs as a process of its own, and uses only the standard library (and BCC, in `compiler`).
"""
