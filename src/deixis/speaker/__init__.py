"""From a box to words: `propose` facts, have the table verify them, and `choose` among them."""
