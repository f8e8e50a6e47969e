from hpnet_cli.main import main

main()
