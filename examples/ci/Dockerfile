# An image that records and gates an agent. docs/ci.md explains it.
#
#   docker build -f examples/ci/Dockerfile -t audited-agent .
#   docker run --rm --user "$(id -u):$(id -g)" -e OPENAI_API_KEY -v "$PWD:/workspace" -v "$PWD/../out:/out" \
#     audited-agent python3 agent.py "Fix the failing test"
#
# With no privileges, as here, it records with strace. For eBPF, which can also read model traffic under TLS,
# replace --user with --cap-add BPF --cap-add PERFMON, or with --cap-add SYS_ADMIN where the engine
# does not know those.
FROM debian:12-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git python3-bpfcc python3-venv strace \
    && rm -rf /var/lib/apt/lists/*

# agentscope has its own environment, so the agent's packages and its own never meet.
COPY . /usr/src/agentscope
RUN python3 -m venv /opt/agentscope \
    && /opt/agentscope/bin/pip install --no-cache-dir /usr/src/agentscope \
    && ln -s /opt/agentscope/bin/agentscope /usr/local/bin/agentscope

# Install your agent here.

WORKDIR /workspace
# On the volume, the journal outlives a container that is killed.
ENV AGENTSCOPE_JOURNAL_DIR=/out
ENTRYPOINT ["agentscope", "record", "--check", "-o", "/out/run.duckdb", "--"]
