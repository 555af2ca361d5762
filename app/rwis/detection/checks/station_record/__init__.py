"""A station whose recorded position or height does not fit its readings."""
