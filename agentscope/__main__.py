from agentscope.commands.main import main

main()
