from autolab.cli.main import main

main()
