from lucy.cli import main

main()
