from rnaduck.cli import main

main()
