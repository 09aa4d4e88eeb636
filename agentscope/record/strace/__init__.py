"""Recording with strace, for machines that allow no eBPF.

strace --pipe--> syntax (parses lines) --> translator (finds the thread) --> handlers --> reports
"""
