"""One module per feed or file format; each yields stations and readings."""
