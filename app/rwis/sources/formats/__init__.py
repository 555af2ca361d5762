"""File formats. Each gives the same thing: a header and chunks of cells, with no meaning yet."""
