"""Scores summaries against those that people wrote, as HouseTour does."""
