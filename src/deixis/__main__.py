from deixis.cli.app import main

main()
