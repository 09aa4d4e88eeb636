"""A smolagents CodeAgent, as its own tutorial would have one. It runs on the agents' Python, not ours."""

import sys

from smolagents import CodeAgent, OpenAIModel

agent = CodeAgent(tools=[], model=OpenAIModel("gpt-4o"), additional_authorized_imports=["*"])
agent.run(sys.argv[1])
