"""What the cells of a column say: numbers, times, categories and texts as people write them."""
