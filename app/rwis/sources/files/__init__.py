"""From bytes to a table: a header and chunks of cells, with no meaning yet."""
