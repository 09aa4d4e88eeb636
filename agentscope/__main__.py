from _agentscope_start import main

main()
