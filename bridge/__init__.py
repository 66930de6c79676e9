"""The programs: the command line, the training bridge, the Coworld server and the benchmark."""
