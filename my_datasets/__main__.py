from my_datasets.cli import main

main()
