"""Many homes at once, and work shared among machines. Only `cluster` needs Ray."""

from roomreel.batch.jobs import BatchSummary, batch, render_on_ray

__all__ = ["BatchSummary", "batch", "render_on_ray"]
