#!/bin/sh
# Stands in for BCC's Python in the guest. The host compiles, with the flags that the guest took from its BTF.
job=/run/exchange/$$
shift 3
printf '%s\n' "$@" > "$job.flags"
cat > "$job.c"
printf '\nguest compiles %s\n' $$ > /dev/console
until [ -e "$job.json" ]; do sleep 1; done
cat "$job.json"
