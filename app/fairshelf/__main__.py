from fairshelf.cli import main

main()
