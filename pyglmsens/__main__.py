from pyglmsens.cli import main

main()
