"""Where and how work runs: threads, the cluster, progress and compilation."""
