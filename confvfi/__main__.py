from confvfi.cli.main import main

main()
