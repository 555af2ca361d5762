"""The instruments that an agency owns: what each is, what has happened to it, and checks on site."""
