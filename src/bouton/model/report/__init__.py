"""What a model shows of itself: its plots, and the sections of its report."""
