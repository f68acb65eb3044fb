"""`roomreel serve`: the pipeline behind a ZeroMQ socket. Only worker processes import the pipeline."""
