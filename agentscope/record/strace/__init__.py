"""Recording with strace, for machines that allow no eBPF.

strace --pipe--> syntax (lines) --> translator (who) --> *_calls (what) --> reports
"""
