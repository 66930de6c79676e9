"""Speed: our workloads, the peers that they are compared with, and the method."""
