"""Facts about control flow: order, dominance, repetition, and what is safe to move."""
