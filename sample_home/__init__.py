"""A synthetic furnished home, drawn from a seed, with true geometry and Cycles photographs."""
