"""One module for each page, and one for the forms that operators send."""
