"""Where readings come from: `feeds` fetch, `files` make a table of bytes, `columns` make readings of it."""
